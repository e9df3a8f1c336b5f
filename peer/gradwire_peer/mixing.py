"""A peer that trains, and then averages with all of its live neighbours."""

from gradwire_core.frameworks import node_index
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment, Progress
from gradwire_core.node.split import Trainer
from gradwire_core.tensors import Tensors, layout_of
from gradwire_peer.neighbourhood import Neighbourhood
from gradwire_proto.control_pb2 import Exchange, Round
from gradwire_proto.training_pb2 import Weights


class MixingPeer:
    saved: tuple[str, ...] = ("_learner",)

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        self._name, self._progress = assignment.name, progress
        self._trainer = Trainer(assignment, progress)
        self._learner = self._trainer.local.learner
        self._neighbourhood = Neighbourhood(assignment, layout_of(self.model()))

    def play(self, order: Round, tally: Tally) -> None:
        self._trainer.local.begin_round(order.number, tally)
        self._trainer.train_round(order.serial)
        self._progress.trained()
        for number, exchange in enumerate(order.exchanges):
            self._mix(Weights(serial=order.serial, exchange=number), exchange, tally)
        self._neighbourhood.flush(tally)

    def model(self) -> Tensors:
        return self._learner.state()

    def _mix(self, header: Weights, exchange: Exchange, tally: Tally) -> None:
        """The weight of a neighbour that is lost stays on the node."""
        self._neighbourhood.push(exchange.send_before, header, self.model())
        models, weights = {self._name: self.model()}, {}
        for sender, weight in zip(exchange.receive, exchange.weights, strict=True):
            if pushed := self._neighbourhood.take(sender, header.exchange, tally):
                models[sender] = self._neighbourhood.completed(pushed[1], self.model())
                weights[sender] = weight
        weights[self._name] = 1 - sum(weights.values())
        names = sorted(models, key=node_index)
        mean = weighted_mean([models[name] for name in names], [weights[name] for name in names])
        self._learner.load(mean)
        self._neighbourhood.push(exchange.send_after, header, self.model())
