"""A client's dealings with the aggregation server."""

import time
from collections.abc import Callable
from typing import TypeVar

from gradwire_core.frameworks import AGGREGATOR
from gradwire_core.learning.fedavg import algorithm_of
from gradwire_core.learning.local import LocalTraining, Tally
from gradwire_core.node.role import Assignment
from gradwire_core.tensors import Tensors
from gradwire_core.wire.streams import Call, LinkError
from gradwire_proto import training_pb2
from gradwire_proto.training_pb2 import Receipt, Request, Weights

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Aggregator"]

T = TypeVar("T")


class Federation:
    saved = ("_node",)

    def __init__(self, assignment: Assignment, training: LocalTraining) -> None:
        experiment = assignment.experiment
        algorithm = algorithm_of(experiment)
        self._endpoint = assignment.endpoint
        self._is_vital = experiment.parts.vital_server == AGGREGATOR
        self._layout = algorithm.layout(assignment.network.front, experiment)
        self._node = algorithm.node(training.learner, experiment)
        training.correct_gradients = self._node.correct_gradients

    def download(self, tally: Tally) -> None:
        def ask(aggregator: Call) -> Tensors:
            aggregator.send(Request())
            return aggregator.receive(Weights, lambda _: self._layout)[1]

        if broadcast := self._transfer("Download", ask, tally):
            self._node.receive(broadcast)

    def upload(self, serial: int, tally: Tally) -> None:
        def hand_in(aggregator: Call) -> None:
            aggregator.send(Weights(serial=serial), update)
            aggregator.receive(Receipt)

        update = self._node.update()
        self._transfer("Upload", hand_in, tally)

    def _transfer(self, method: str, talk: Callable[[Call], T], tally: Tally) -> T | None:
        """A node with a back end goes on training while the aggregation server is away."""

        def attempt() -> T:
            started = time.perf_counter()
            with self._endpoint.call(AGGREGATOR, SERVICE, method) as aggregator:
                answer = talk(aggregator)
            tally.transfer_seconds += time.perf_counter() - started
            return answer

        try:
            return self._endpoint.persist(AGGREGATOR, attempt)
        except LinkError:
            if self._is_vital or self._endpoint.inbox.closed.is_set():
                raise
            return None
