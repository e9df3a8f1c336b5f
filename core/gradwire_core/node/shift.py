"""A participant's rounds, and all that can interrupt them."""

import logging
import math
import threading
import time

from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment, Role
from gradwire_core.node.sabotage import Saboteur
from gradwire_core.tensors import are_finite
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.streams import Call, LinkError
from gradwire_proto.control_pb2 import Aside, Notice, Report, Round, Work

LAST_WORDS_SECONDS = 5

log = logging.getLogger(__name__)


class Shift:
    def __init__(self, assignment: Assignment, control: Endpoint, coordinator: Call) -> None:
        self._endpoint, self._coordinator = assignment.endpoint, coordinator
        self._has_deadline = bool(assignment.experiment.liveness.deadline)
        self._saboteur = Saboteur(self._endpoint, control, self._hand_in_counters)
        self._noted = threading.Event()
        self._endpoint.on_unreachable = lambda other: self._mention(Aside(unreachable=other))

    def play(self, role: Role, order: Round) -> tuple[Tally, Work]:
        tally, unfinished, cpu_before = Tally(), "", time.process_time()
        try:
            role.play(order, tally)
        except LinkError as error:
            unfinished = str(error)
        self._saboteur.strike()
        log.info("round %d: %d rows%s", order.number, tally.rows, unfinished and f"; {unfinished}")
        return tally, Work(
            rows=tally.rows,
            loss_sum=tally.loss_sum,
            cpu_seconds=time.process_time() - cpu_before,
            compute_seconds=tally.compute_seconds,
            transfer_seconds=tally.transfer_seconds,
            unfinished=unfinished,
            diverged=not (math.isfinite(tally.loss_sum) and are_finite(role.model())),
            merged=tally.merged,
            refused=tally.refused,
        )

    def heed(self, notice: Notice) -> None:
        if notice.noted:
            self._noted.set()
        elif notice.HasField("fault"):
            self._saboteur.arm(notice.fault)
        else:
            self._endpoint.give_up(None if notice.closed else notice.gone)

    def stepped(self) -> None:
        self._saboteur.stepped()

    def trained_a_step(self, rest_seconds: float) -> None:
        closed = self._endpoint.inbox.closed
        if closed.wait(rest_seconds) if rest_seconds else closed.is_set():
            raise LinkError("the round has closed")
        self.stepped()

    def trained(self) -> None:
        if self._has_deadline:
            self._mention(Aside(trained=True))

    def _hand_in_counters(self) -> None:
        """Or bytes between two victims of one round would be counted by neither."""
        if links := self._endpoint.meter.read_new():
            self._noted.clear()
            self._mention(Aside(links=links))
            self._noted.wait(LAST_WORDS_SECONDS)

    def _mention(self, aside: Aside) -> None:
        self._coordinator.send(Report(aside=aside))
