"""An order to each of some participants, until each has answered or is lost."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from gradwire.control.lobby import Applicant
from gradwire_core.tensors import Layout, Tensors
from gradwire_core.wire.frames import no_tensors
from gradwire_proto.control_pb2 import Order, Report


class Question(NamedTuple):
    order: Order
    tensors: Tensors | None = None
    expect: Callable[[Report], Layout] = no_tensors  # of the answer


class Answer(NamedTuple):
    report: Report
    tensors: Tensors


class Connection:
    def __init__(self, applicant: Applicant) -> None:
        self.applicant = applicant
        self.outbox: SimpleQueue[Question | None] = SimpleQueue()
        self.cause_of_end = ""
        self._expect: Callable[[Report], Layout] = no_tensors

    def ask(self, question: Question) -> None:
        self._expect = question.expect
        self.outbox.put(question)

    def expect(self, report: Report) -> Layout:
        return {} if report.failure or report.HasField("aside") else self._expect(report)

    def end(self, cause: str) -> None:
        self.cause_of_end = cause
        self.outbox.put(None)


Replies = SimpleQueue[tuple[Connection, Answer | None]]  # None: it is lost


class Conversation:
    def __init__(self, questions: Mapping[Connection, Question], replies: Replies) -> None:
        self.pending = {connection.applicant.place: connection for connection in questions}
        self._answers: dict[str, Answer | None] = dict.fromkeys(self.pending)
        self._replies = replies
        for connection, question in questions.items():
            connection.ask(question)

    def hear(self, timeout: float | None = None) -> tuple[str, Report | None] | None:
        """Who is next heard from, and its answer, its aside, or None if it is lost."""
        with suppress(Empty):
            connection, answer = self._replies.get(timeout=timeout)
            place = connection.applicant.place
            if self.pending.get(place) is not connection:
                return None
            if not (answer and answer.report.HasField("aside")):
                self._answers[place] = answer
                del self.pending[place]
            return place, answer.report if answer else None
        return None

    def answers(self) -> dict[str, Answer]:
        """In the order of the questions."""
        return {place: answer for place, answer in self._answers.items() if answer}
