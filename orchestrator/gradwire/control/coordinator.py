"""The control plane's server: admits participants, talks with them, and notices when one is lost.

It knows nothing of the faults that are scheduled. A participant is lost when its call breaks or its
heartbeat stops.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue

from grpc import ServicerContext, StatusCode
from pydantic import ValidationError

from gradwire.control.conversation import Answer, Connection, Conversation, Question, Replies
from gradwire.control.lobby import Applicant, Lobby, NoPlaceError, Seat
from gradwire.launch.launcher import Launcher
from gradwire_core.data.survey import Survey
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import COORDINATOR
from gradwire_core.node.life import SERVICE
from gradwire_core.wire.credentials import Credentials, shows_secret
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.frames import MalformedError, pack
from gradwire_core.wire.streams import LinkError, Served
from gradwire_proto.control_pb2 import Notice, Order, Report

POLL_SECONDS = 0.25
SERVER, NODE = "server", "node"  # all that a token tells
SILENT = "died or stopped answering"
PLUGIN_FAILED = "failed in the plug-in"

Ending = tuple[StatusCode, str]
COMPLETED = (StatusCode.OK, "")
SUSPENDED = (StatusCode.UNAVAILABLE, "the run was interrupted, and may be resumed")


class Coordinator:
    def __init__(
        self,
        experiment: Experiment,
        launcher: Launcher,
        own_files: bool | None,
        seats: Mapping[str, Seat],
    ) -> None:
        self.lobby = Lobby(experiment, own_files, launcher.venue.restarts, seats)
        self.on_lost: Callable[[Applicant, str], None] = lambda *_: None  # from any thread
        self._experiment, self._launcher = experiment, launcher
        self._news: SimpleQueue[str] = SimpleQueue()  # of the lobby
        self._connections: dict[Applicant, Connection] = {}
        self._replies: Replies = SimpleQueue()
        self._lock = threading.Lock()
        self._ending: Ending | None = None
        self._ended = threading.Event()
        keys = launcher.venue.keys
        own = Credentials(COORDINATOR, "", b"", keys.certificate.encode(), keys.key.encode())
        self._endpoint = Endpoint(own, launcher.venue.bind, experiment.liveness.timeout)
        self._endpoint.listen(SERVICE, {"Join": self._join}, experiment.participants, self._admit)
        assert self._endpoint.address
        self.address = self._endpoint.address

    def gather(self, tell: Callable[[str, list[str]], None]) -> dict[str, Applicant]:
        """Wait until every place is taken. `tell` gets each event, and who is still awaited."""
        while not (seated := self.lobby.close_if_full()):
            if news := self.news(POLL_SECONDS):
                tell(news, self.lobby.awaited())
                continue
            for name in self._launcher.exited():  # it has no stream that could break
                raise RunError(f"{name} {SILENT} (see its log)")
        return seated

    def news(self, timeout: float) -> str | None:
        """Of the next to come, go or be refused."""
        with suppress(Empty):
            return self._news.get(timeout=timeout)
        return None

    def converse(self, questions: Mapping[Applicant, Question]) -> Conversation:
        connections = {who: self._connections.get(who) for who in questions}
        asked = {to: questions[who] for who, to in connections.items() if to}
        return Conversation(asked, self._replies)

    def ask(self, questions: Mapping[Applicant, Question]) -> dict[str, Answer]:
        """Waits for as long as the work takes. Whoever is lost meanwhile has no answer."""
        conversation = self.converse(questions)
        while conversation.pending:
            conversation.hear()
        return conversation.answers()

    def notify(self, applicants: Iterable[Applicant], notice: Notice) -> None:
        for connection in filter(None, map(self._connections.get, applicants)):
            connection.outbox.put(Question(Order(notice=notice)))

    def drop(self, applicant: Applicant, cause: str) -> None:
        """End its call, if that has not happened already. It is free to join again."""
        with self._lock:
            if not (connection := self._connections.pop(applicant, None)):
                return
            if not self._ending:
                self.on_lost(applicant, cause)
            self.lobby.leave(applicant)
        connection.end(cause)
        self._replies.put((connection, None))
        self._news.put(f"{_introduce(applicant)} left")

    def control_bytes(self) -> int:
        return sum(link.socket_received + link.socket_sent for link in self._endpoint.meter.read())

    def dismiss(self, ending: Ending) -> None:
        """Tell everyone how the run ended, and stop listening."""
        with self._lock:
            self._ending = ending
            for connection in self._connections.values():
                connection.outbox.put(None)
        self._ended.set()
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
        applicant = Applicant(hello, call.origin.host, call.other == SERVER)
        try:
            if not self.lobby.is_surplus(hello):
                yield from self._receive(applicant, call)
                return
        except InputError as refusal:
            if not (hello.stays and isinstance(refusal, NoPlaceError)):
                self._news.put(f"Refused {_introduce(applicant)}: {refusal}")
                call.end(StatusCode.PERMISSION_DENIED, str(refusal))
                return
        if hello.stays:
            self._ended.wait()

    def _receive(self, applicant: Applicant, call: Served) -> Iterator[bytes]:
        self.lobby.check(applicant)  # before it spends minutes on its file
        if applicant.hello.has_data:
            yield from pack(Order(survey={"experiment": self._experiment.model_dump_json()}))
            applicant.survey = _survey_in(call.receive(Report)[0])
        connection = self._connections[applicant] = Connection(applicant)
        try:
            self.lobby.enter(applicant)
        except InputError:
            del self._connections[applicant]
            raise
        self._news.put(f"{_introduce(applicant)} joined")
        threading.Thread(target=self._listen, args=[connection, call], daemon=True).start()
        while not self._ending and (question := connection.outbox.get()):
            yield from pack(question.order, question.tensors)
        call.end(*self._ending or (StatusCode.UNAVAILABLE, f"dropped: {connection.cause_of_end}"))

    def _listen(self, connection: Connection, call: Served) -> None:
        cause = SILENT
        try:
            while not (answer := Answer(*call.receive(Report, connection.expect))).report.failure:
                self._replies.put((connection, answer))
            is_plugins = answer.report.in_plugin and self._experiment.plugins(of_participants=True)
            how = PLUGIN_FAILED if is_plugins else "failed:"
            cause = f"{how} {answer.report.failure[:500]} (see its log)"
        except MalformedError as error:
            cause = f"sent a bad report: {error}"
        except LinkError:
            pass
        finally:
            self.drop(connection.applicant, cause)


def _introduce(applicant: Applicant) -> str:
    return f"{applicant.hello.name[:63] or 'a node'} at {applicant.host}"


def _survey_in(report: Report) -> Survey:
    if report.failure:
        raise InputError("its file could not be read")
    try:
        return Survey.model_validate_json(report.survey)
    except ValidationError:
        raise MalformedError("that is no summary of a file") from None
