"""The aggregation server: hands out the global model, and averages what comes back."""

from collections.abc import Iterator

from gradwire_core.frameworks import node_index, node_name
from gradwire_core.learning.fedavg import Update, algorithm_of
from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment, Progress
from gradwire_core.tensors import Tensors, are_finite, layout_of
from gradwire_core.wire.differences import WHOLE, ModelCoders, ServerSide, added
from gradwire_core.wire.streams import Served
from gradwire_proto import training_pb2
from gradwire_proto.control_pb2 import Round
from gradwire_proto.training_pb2 import Receipt, Request, Weights

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Aggregator"]


class Aggregator:
    saved: tuple[str, ...] = ("_server", "_versions")

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        experiment = assignment.experiment
        self._server = algorithm_of(experiment).server(assignment.network.front, experiment)
        self._coders = ModelCoders(experiment.compression, layout_of(self._server.broadcast()))
        self._versions = ServerSide(experiment.node_count) if self._coders.are_lossy else None
        self._uploads, self._progress = assignment.endpoint.inbox, progress
        self._quorum = experiment.quorum
        handlers = {"Download": self._download, "Upload": self._upload}
        assignment.endpoint.listen(SERVICE, handlers, assignment.node_names)

    def play(self, order: Round, tally: Tally) -> None:
        if not order.average:
            return
        updates = []
        for member in sorted(order.members, key=lambda member: member.node):
            tensors = self._uploads.take(node_name(member.node))
            self._progress.stepped()
            if tensors is None:
                continue
            if are_finite(tensors):
                updates.append(Update(tensors, member.rows, member.node))
            else:
                tally.refused.append(node_name(member.node))
        if len(updates) >= self._quorum:
            self._server.aggregate(updates)
            tally.merged = [node_name(update.node) for update in updates]
            if self._versions:
                self._versions.averaged(order.number, (update.node for update in updates))

    def model(self) -> Tensors:
        return self._server.model

    def _download(self, call: Served) -> Iterator[bytes]:
        call.receive(Request)
        header = self._versions.header_for(node_index(call.other)) if self._versions else Weights()
        yield from call.frames_of(header, self._coders.down.encode(self._server.broadcast()))

    def _upload(self, call: Served) -> Iterator[bytes]:
        coders = self._coders
        header, parts = call.receive(Weights, lambda h: coders.up_for(h).allow(h, coders.layout))
        tensors = coders.up_for(header).decode(parts, coders.layout)
        if self._versions and header.version != WHOLE:
            if header.version != self._versions.version:
                yield from call.frames_of(Receipt(wants_whole=True))
                return
            tensors = added(self._server.broadcast(), tensors)
        if header.serial:
            self._uploads.put(header.serial, call.other, tensors)
        yield from call.frames_of(Receipt())
