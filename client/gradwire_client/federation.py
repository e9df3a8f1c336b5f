"""A client's dealings with the aggregation server."""

import time
from collections.abc import Callable
from typing import TypeVar

from gradwire_core.frameworks import AGGREGATOR
from gradwire_core.learning.fedavg import algorithm_of
from gradwire_core.learning.local import LocalTraining, Tally
from gradwire_core.node.role import Assignment
from gradwire_core.tensors import Tensors
from gradwire_core.wire.differences import WHOLE, ModelCoders, NodeSide
from gradwire_core.wire.streams import Call, LinkError
from gradwire_proto import training_pb2
from gradwire_proto.training_pb2 import Receipt, Request, Weights

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Aggregator"]

T = TypeVar("T")


class Federation:
    saved = ("_node", "_differences", "_conduct")

    def __init__(self, assignment: Assignment, training: LocalTraining) -> None:
        experiment = assignment.experiment
        algorithm = algorithm_of(experiment)
        self._endpoint, self._conduct = assignment.endpoint, training.conduct
        self._is_vital = experiment.parts.vital_server == AGGREGATOR
        layout = algorithm.layout(assignment.network.front, experiment)
        self._coders = coders = ModelCoders(experiment.compression, layout)
        self._differences = NodeSide(coders, training.learner.state()) if coders.are_lossy else None
        self._node = algorithm.node(training.learner, experiment)
        training.correct_gradients = self._node.correct_gradients

    def download(self, tally: Tally) -> None:
        def ask(aggregator: Call) -> tuple[Weights, Tensors]:
            aggregator.send(Request())
            return self._coders.down.receive(aggregator, Weights, lambda _: self._coders.layout)

        if answer := self._transfer("Download", ask, tally):
            header, broadcast = answer
            if self._differences:
                self._differences.downloaded(header, broadcast)
            self._node.receive(broadcast)
            self._conduct.mark_start()

    def upload(self, serial: int, tally: Tally) -> None:
        update, differences = self._conduct.shared(self._node.update()), self._differences
        if differences and differences.version != WHOLE:
            header = Weights(serial=serial, version=differences.version)
            receipt = self._hand_in(header, differences.encode(update), tally)
            if not (receipt and receipt.wants_whole):
                return
            differences.lose_base()
        header = Weights(serial=serial, version=WHOLE)
        self._hand_in(header, self._coders.up_for(header).encode(update), tally)

    def _hand_in(self, header: Weights, parts: Tensors, tally: Tally) -> Receipt | None:
        def talk(aggregator: Call) -> Receipt:
            aggregator.send(header, parts)
            return aggregator.receive(Receipt)[0]

        return self._transfer("Upload", talk, tally)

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
