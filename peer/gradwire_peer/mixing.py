"""A peer that trains, and then averages with all of its live neighbours."""

from gradwire_core.frameworks import node_index
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment
from gradwire_core.node.split import Trainer
from gradwire_core.tensors import Tensors, layout_of
from gradwire_peer.neighbourhood import Neighbourhood
from gradwire_proto.control_pb2 import Exchange, Round
from gradwire_proto.training_pb2 import Weights


class MixingPeer:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._trainer = Trainer(assignment)
        self._training = self._trainer.local
        self._neighbourhood = Neighbourhood(assignment, layout_of(self.model()))

    def play(self, order: Round) -> Tally:
        self._training.begin_round(order.number)
        self._trainer.train_round(order.number)
        for number, exchange in enumerate(order.exchanges):
            self._mix(Weights(round=order.number, exchange=number), exchange)
        return self._training.tally

    def model(self) -> Tensors:
        return self._training.learner.state()

    def _mix(self, header: Weights, exchange: Exchange) -> None:
        self._neighbourhood.push(exchange.send_before, header, self.model())
        models = {self._assignment.name: self.model()}
        weights = {self._assignment.name: 1 - sum(exchange.weights)}
        for sender, weight in zip(exchange.receive, exchange.weights, strict=True):
            _, models[sender] = self._neighbourhood.take(header.round, header.exchange, sender)
            weights[sender] = weight
        names = sorted(models, key=node_index)
        mean = weighted_mean([models[name] for name in names], [weights[name] for name in names])
        self._training.learner.load(mean)
        self._neighbourhood.push(exchange.send_after, header, self.model())
