"""The control plane's server: sends each participant an order, and gathers the reports."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from queue import Empty, SimpleQueue
from typing import NamedTuple, Self

from gradwire_core.errors import RunError
from gradwire_core.frameworks import COORDINATOR
from gradwire_core.node.life import SERVICE
from gradwire_core.tensors import Layout, Tensors
from gradwire_core.wire.credentials import Credentials
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.frames import pack
from gradwire_core.wire.streams import Served
from gradwire_proto.control_pb2 import Order, Report

POLL_SECONDS = 0.25


class Question(NamedTuple):
    order: Order
    tensors: Tensors | None = None
    expected: Layout | None = None  # the tensors of the answer


class Answer(NamedTuple):
    report: Report
    tensors: Tensors


class Coordinator:
    def __init__(
        self, names: Sequence[str], secret: str, exited: Callable[[], dict[str, int]]
    ) -> None:
        self._exited = exited
        self._awaited = dict.fromkeys(names, True)
        self._questions: dict[str, SimpleQueue[Question | None]] = {n: SimpleQueue() for n in names}
        self._answers: SimpleQueue[tuple[str, Answer | None]] = SimpleQueue()
        self._endpoint = Endpoint(Credentials(COORDINATOR, secret))
        self._endpoint.listen(SERVICE, {"Join": self._join}, names, heartbeat=True)
        self.address = self._endpoint.address

    def ask(self, questions: Mapping[str, Question]) -> dict[str, Answer]:
        """Waits for as long as the work takes, but raises RunError as soon as anyone is lost."""
        for name, question in questions.items():
            self._questions[name].put(question)
        answers: dict[str, Answer] = {}
        while len(answers) < len(questions):
            name, answer = self._next_answer()
            if answer is None:
                raise RunError(f"{name} died or stopped answering (see logs/{name}.log)")
            if answer.report.failure:
                raise RunError(f"{name} failed: {answer.report.failure} (see logs/{name}.log)")
            answers[name] = answer
        return {name: answers[name] for name in questions}

    def control_bytes(self) -> int | None:
        links = [link for link in self._endpoint.meter.read() if link.HasField("socket_received")]
        return sum(link.socket_received + link.socket_acked for link in links) if links else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for questions in self._questions.values():
            questions.put(None)
        self._endpoint.close()

    def _next_answer(self) -> tuple[str, Answer | None]:
        while True:
            try:
                return self._answers.get(timeout=POLL_SECONDS)
            except Empty:
                # One that dies before it dials has no stream to break.
                if self._awaited and (exited := self._exited()):
                    return next(iter(exited)), None

    def _join(self, call: Served) -> Iterator[bytes]:
        name = call.other
        if not self._awaited.pop(name, False):
            return  # a second stream must not take the first one's orders
        call.when_ended(lambda: self._answers.put((name, None)))
        for question in iter(self._questions[name].get, None):
            yield from pack(question.order, question.tensors)
            self._answers.put((name, _receive(call, question.expected or {})))


def _receive(call: Served, expected: Layout) -> Answer:
    return Answer(*call.receive(Report, lambda report: {} if report.failure else expected))
