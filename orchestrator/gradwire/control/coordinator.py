"""The control plane's server: admits participants, sends each an order, and gathers the reports."""

from collections.abc import Callable, Iterator, Mapping
from queue import Empty, SimpleQueue
from typing import NamedTuple

from grpc import ServicerContext, StatusCode
from pydantic import ValidationError

from gradwire.control.lobby import Applicant, Lobby
from gradwire.launch.launcher import Launcher
from gradwire_core.data.survey import Survey
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import COORDINATOR
from gradwire_core.node.life import SERVICE
from gradwire_core.tensors import Layout, Tensors
from gradwire_core.wire.credentials import Credentials, shows_secret
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.frames import MalformedError, pack
from gradwire_core.wire.streams import Served
from gradwire_proto.control_pb2 import Order, Report

POLL_SECONDS = 0.25
SERVER, NODE = "server", "node"  # all that a token tells


class Question(NamedTuple):
    order: Order
    tensors: Tensors | None = None
    expected: Layout | None = None  # the tensors of the answer


class Answer(NamedTuple):
    report: Report
    tensors: Tensors


class Coordinator:
    def __init__(self, experiment: Experiment, launcher: Launcher, own_files: bool | None) -> None:
        self._experiment, self._launcher = experiment, launcher
        self._lobby = Lobby(experiment, own_files)
        self._news: SimpleQueue[str] = SimpleQueue()  # of the lobby
        self._seated: dict[str, Applicant] = {}
        self._questions: dict[Applicant, SimpleQueue[Question | None]] = {}
        self._answers: SimpleQueue[tuple[str, Answer | None]] = SimpleQueue()
        self._error: str | None = None
        keys = launcher.venue.keys
        own = Credentials(COORDINATOR, "", b"", keys.certificate.encode(), keys.key.encode())
        self._endpoint = Endpoint(own, launcher.venue.bind, heartbeat=True)
        self._endpoint.listen(SERVICE, {"Join": self._join}, experiment.participants, self._admit)
        assert self._endpoint.address
        self.address = self._endpoint.address

    def gather(self, tell: Callable[[str, list[str]], None]) -> dict[str, Applicant]:
        """Wait until every place is taken. `tell` gets each event, and who is still awaited."""
        while not (seated := self._lobby.close_if_full()):
            try:
                tell(self._news.get(timeout=POLL_SECONDS), self._lobby.awaited())
            except Empty:
                for name in self._launcher.exited():  # it has no stream that could break
                    raise RunError(_lost(name)) from None
        self._seated = seated
        return seated

    def ask(self, questions: Mapping[str, Question]) -> dict[str, Answer]:
        """Waits for as long as the work takes, but raises RunError as soon as anyone is lost."""
        for name, question in questions.items():
            self._questions[self._seated[name]].put(question)
        answers: dict[str, Answer] = {}
        while len(answers) < len(questions):
            name, answer = self._answers.get()
            if answer is None:
                raise RunError(_lost(name))
            if answer.report.failure:
                raise RunError(f"{name} failed: {answer.report.failure[:500]} (see its log)")
            answers[name] = answer
        return {name: answers[name] for name in questions}

    def control_bytes(self) -> int | None:
        links = [link for link in self._endpoint.meter.read() if link.HasField("socket_received")]
        return sum(link.socket_received + link.socket_acked for link in links) if links else None

    def dismiss(self, error: str | None) -> None:
        """Tell everyone how the run ended, and stop listening."""
        self._error = error
        for questions in list(self._questions.values()):
            questions.put(None)
        self._endpoint.close()

    def _admit(self, context: ServicerContext) -> str:
        keys = self._launcher.venue.keys
        if shows_secret(context, keys.server_secret):
            return SERVER
        if not shows_secret(context, keys.node_secret):
            context.abort(StatusCode.UNAUTHENTICATED, "this is not the run's token")
        return NODE

    def _join(self, call: Served) -> Iterator[bytes]:
        hello = call.receive(Report)[0].hello
        if self._lobby.is_surplus(hello):
            return
        applicant = Applicant(hello, call.origin.host, call.other == SERVER)
        who = f"{hello.name[:63] or 'a node'} at {applicant.host}"
        questions = self._questions[applicant] = SimpleQueue()
        try:
            self._lobby.check(applicant)  # before it spends minutes on its file
            if hello.has_data:
                yield from pack(Order(survey={"experiment": self._experiment.model_dump_json()}))
                applicant.survey = _survey_in(call.receive(Report)[0])
            self._lobby.enter(applicant)
        except InputError as refusal:
            self._news.put(f"Refused {who}: {refusal}")
            call.end(StatusCode.PERMISSION_DENIED, str(refusal))
            del self._questions[applicant]
            return
        self._news.put(f"{who} joined")
        call.when_ended(lambda: self._gone(applicant, who))
        for question in iter(questions.get, None):
            yield from pack(question.order, question.tensors)
            self._answers.put((applicant.place, _receive(call, question.expected or {})))
        if self._error:
            call.end(StatusCode.ABORTED, self._error)

    def _gone(self, applicant: Applicant, who: str) -> None:
        self._lobby.leave(applicant)
        self._questions[applicant].put(None)
        if applicant.place:
            self._answers.put((applicant.place, None))
        else:
            self._news.put(f"{who} left")


def _survey_in(report: Report) -> Survey:
    if report.failure:
        raise InputError("its file could not be read")
    try:
        return Survey.model_validate_json(report.survey)
    except ValidationError:
        raise MalformedError("that is no summary of a file") from None


def _receive(call: Served, expected: Layout) -> Answer:
    return Answer(*call.receive(Report, lambda report: {} if report.failure else expected))


def _lost(name: str) -> str:
    return f"{name} died or stopped answering (see its log)"
