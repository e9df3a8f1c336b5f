"""A client's dealings with the aggregation server."""

from gradwire_core import catalog
from gradwire_core.frameworks import AGGREGATOR
from gradwire_core.learning.fedavg import Algorithm
from gradwire_core.learning.local import LocalTraining
from gradwire_core.node.role import Assignment
from gradwire_proto import training_pb2
from gradwire_proto.training_pb2 import Receipt, Request, Weights

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Aggregator"]


class Federation:
    def __init__(self, assignment: Assignment, training: LocalTraining) -> None:
        experiment = assignment.experiment
        algorithm: Algorithm = catalog.load(catalog.ALGORITHMS, experiment.aggregation.algorithm)
        self._endpoint = assignment.endpoint
        self._layout = algorithm.layout(assignment.network.front, experiment)
        self._node = algorithm.node(training.learner, experiment)
        training.correct_gradients = self._node.correct_gradients

    def download(self) -> None:
        with self._endpoint.call(AGGREGATOR, SERVICE, "Download") as aggregator:
            aggregator.send(Request())
            _, broadcast = aggregator.receive(Weights, lambda _: self._layout)
        self._node.receive(broadcast)

    def upload(self, round_number: int) -> None:
        with self._endpoint.call(AGGREGATOR, SERVICE, "Upload") as aggregator:
            aggregator.send(Weights(round=round_number), self._node.update())
            aggregator.receive(Receipt)
