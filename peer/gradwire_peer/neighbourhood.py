"""A peer's dealings with other peers: it pushes weights, and collects those pushed to it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from gradwire_core.node.role import Assignment
from gradwire_core.tensors import Layout, Tensors
from gradwire_core.wire.frames import pack
from gradwire_core.wire.inbox import Inbox
from gradwire_core.wire.streams import Served
from gradwire_proto import training_pb2
from gradwire_proto.training_pb2 import Receipt, Weights

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Peer"]

UNSCHEDULED = "unscheduled"  # the key of weights that belong to no round


class Neighbourhood:
    def __init__(self, assignment: Assignment, layout: Layout) -> None:
        self.inbox: Inbox[tuple[Weights, Tensors]] = Inbox()
        self._endpoint = assignment.endpoint
        self._layout = layout
        self._endpoint.listen(SERVICE, {"Push": self._pushed}, assignment.node_names)

    def push(self, receivers: Sequence[str], header: Weights, tensors: Tensors) -> None:
        """To all at once. Returns when all have them, after which the tensors may change."""
        with ExitStack() as stack:
            calls = [
                stack.enter_context(self._endpoint.call(r, SERVICE, "Push")) for r in receivers
            ]
            for call in calls:
                call.send(header, tensors)
            for call in calls:
                call.receive(Receipt)

    def take(self, round_number: int, exchange: int, sender: str) -> tuple[Weights, Tensors]:
        return self.inbox.take((round_number, exchange, sender))

    def _pushed(self, call: Served) -> Iterator[bytes]:
        header, tensors = call.receive(Weights, lambda _: self._layout)
        key = (header.round, header.exchange, call.other) if header.round else UNSCHEDULED
        self.inbox.put(key, (header, tensors))
        yield from pack(Receipt())
