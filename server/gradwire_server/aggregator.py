"""The aggregation server: hands out the global model, and averages what comes back."""

from collections.abc import Iterator

from gradwire_core import catalog
from gradwire_core.frameworks import node_name
from gradwire_core.learning.fedavg import FedAvgServer, Update
from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment
from gradwire_core.tensors import Tensors, layout_of
from gradwire_core.wire.frames import pack
from gradwire_core.wire.inbox import Inbox
from gradwire_core.wire.streams import Served
from gradwire_proto import training_pb2
from gradwire_proto.control_pb2 import Round
from gradwire_proto.training_pb2 import Receipt, Request, Weights

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Aggregator"]


class Aggregator:
    def __init__(self, assignment: Assignment) -> None:
        experiment = assignment.experiment
        algorithm = catalog.load(catalog.ALGORITHMS, experiment.aggregation.algorithm)
        self._server: FedAvgServer = algorithm.server(assignment.network.front, experiment)
        self._layout = layout_of(self._server.broadcast())
        self._uploads: Inbox[Tensors] = Inbox()
        handlers = {"Download": self._download, "Upload": self._upload}
        assignment.endpoint.listen(SERVICE, handlers, assignment.node_names)

    def play(self, order: Round) -> Tally:
        if order.average:
            self._server.aggregate(
                [
                    Update(self._uploads.take((order.number, node_name(member.node))), member.rows)
                    for member in sorted(order.members, key=lambda member: member.node)
                ]
            )
        return Tally()

    def model(self) -> Tensors:
        return self._server.model

    def _download(self, call: Served) -> Iterator[bytes]:
        call.receive(Request)
        yield from pack(Weights(), self._server.broadcast())

    def _upload(self, call: Served) -> Iterator[bytes]:
        header, tensors = call.receive(Weights, lambda _: self._layout)
        self._uploads.put((header.round, call.other), tensors)
        yield from pack(Receipt())
