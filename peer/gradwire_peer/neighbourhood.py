"""A peer's dealings with other peers: it pushes weights, and collects those pushed to it."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment
from gradwire_core.tensors import Layout, Tensors, are_finite, layout_of
from gradwire_core.wire.codecs.coder import Coder
from gradwire_core.wire.frames import MalformedError
from gradwire_core.wire.inbox import UNSCHEDULED
from gradwire_core.wire.streams import LinkError, Served
from gradwire_proto import training_pb2
from gradwire_proto.training_pb2 import Receipt, Weights

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Peer"]

Pushed = tuple[Weights, Tensors]


class Neighbourhood:
    def __init__(self, assignment: Assignment, layout: Layout) -> None:
        self._endpoint, self._inbox = assignment.endpoint, assignment.endpoint.inbox
        self._layout, self._names = layout, assignment.node_names
        codecs, model = assignment.experiment.compression, assignment.network.front.state_dict()
        self._coder = Coder.of_model(codecs.weights, codecs, layout_of(model))
        self._exchanges = assignment.experiment.gossip.exchanges
        self._senders = ThreadPoolExecutor(len(self._names))
        self._pushes: list[Future[None]] = []
        self._latest_push: dict[str, Future[None]] = {}
        self._traffic = _BusyClock()
        self._endpoint.listen(SERVICE, {"Push": self._pushed}, self._names)

    def push(self, receivers: Sequence[str], header: Weights, tensors: Tensors) -> None:
        """In the background, so that a slow or lost receiver holds nobody up."""
        parts = self._coder.encode(tensors) if receivers else {}
        copy = {name: part.clone() for name, part in parts.items()}
        for receiver in receivers:
            latest = self._latest_push.get(receiver)
            if header.serial != UNSCHEDULED:
                self._pushes.append(self._senders.submit(self._deliver, receiver, header, copy))
            elif not latest or latest.done():  # or a slow link's queue would grow without end
                self._latest_push[receiver] = self._senders.submit(
                    self._deliver, receiver, header, copy
                )

    def flush(self, tally: Tally) -> None:
        """Wait until this round's pushes have arrived, or have been given up."""
        with self._blocked(tally):
            while self._pushes:
                self._pushes.pop().result()

    def take(
        self, sender: str, exchange: int, tally: Tally, until: float | None = None
    ) -> Pushed | None:
        with self._blocked(tally):
            return _if_finite(self._inbox.take(sender, exchange, until), tally)

    def take_first(self, tally: Tally, until: float) -> Pushed | None:
        with self._blocked(tally):
            return _if_finite(self._inbox.take_first(self._names, until), tally)

    def completed(self, received: Tensors, own: Tensors) -> Tensors:
        """Where a sparse codec has sent nothing, the peer's own weight stands."""
        if not self._coder.is_sparse:
            return received
        return {name: t.where(t != 0, own[name].cpu()) for name, t in received.items()}

    @contextmanager
    def _blocked(self, tally: Tally) -> Iterator[None]:
        """Of the time that a peer stands still, this much is transfer and the rest is waiting."""
        before = self._traffic.seconds()
        yield
        tally.transfer_seconds += self._traffic.seconds() - before

    def _deliver(self, receiver: str, header: Weights, tensors: Tensors) -> None:
        def attempt() -> None:
            with self._traffic.running(), self._endpoint.call(receiver, SERVICE, "Push") as call:
                call.send(header, tensors)
                call.receive(Receipt)

        # With no round to tell them apart, a model that was sent again could be merged twice.
        is_scheduled = header.serial != UNSCHEDULED
        with suppress(LinkError):
            self._endpoint.persist(receiver, attempt) if is_scheduled else attempt()

    def _pushed(self, call: Served) -> Iterator[bytes]:
        with self._traffic.running():
            header, tensors = self._coder.receive(call, Weights, lambda _: self._layout)
        if header.exchange >= self._exchanges:
            raise MalformedError(f"a round has no exchange {header.exchange}")
        self._inbox.put(header.serial, call.other, (call.other, header, tensors), header.exchange)
        yield from call.frames_of(Receipt())


def _if_finite(pushed: tuple[str, Weights, Tensors] | None, tally: Tally) -> Pushed | None:
    if not pushed:
        return None
    sender, header, tensors = pushed
    if are_finite(tensors):
        return header, tensors
    tally.refused.append(sender)
    return None


class _BusyClock:
    """It runs while at least one transfer does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._transfers, self._seconds, self._read = 0, 0.0, 0.0

    def seconds(self, change: int = 0) -> float:
        with self._lock:
            now = time.perf_counter()
            self._seconds += now - self._read if self._transfers else 0
            self._read, self._transfers = now, self._transfers + change
            return self._seconds

    @contextmanager
    def running(self) -> Iterator[None]:
        self.seconds(+1)
        try:
            yield
        finally:
            self.seconds(-1)
