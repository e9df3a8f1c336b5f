"""A peer that trains, and then averages with all of its live neighbours."""

from gradwire_core.frameworks import node_index
from gradwire_core.learning import robust
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.fedavg import Update, own_rule
from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment, Progress
from gradwire_core.node.split import Trainer
from gradwire_core.tensors import Tensors, layout_of
from gradwire_peer.neighbourhood import Neighbourhood
from gradwire_proto.control_pb2 import Exchange, Round
from gradwire_proto.training_pb2 import Weights


class MixingPeer:
    saved: tuple[str, ...] = ("_learner", "_conduct")

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        self._name, self._experiment = assignment.name, assignment.experiment
        self._progress, self._own_rule = progress, own_rule(assignment.experiment)
        self._trainer = Trainer(assignment, progress)
        self._learner, self._conduct = self._trainer.local.learner, self._trainer.local.conduct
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
        shared = self._conduct.shared(self.model())  # if honest, it follows the model
        self._neighbourhood.push(exchange.send_before, header, shared)
        models, weights = {self._name: self.model()}, {}
        for sender, weight in zip(exchange.receive, exchange.weights, strict=True):
            if pushed := self._neighbourhood.take(sender, header.exchange, tally):
                models[sender] = self._neighbourhood.completed(pushed[1], self.model())
                weights[sender] = weight
        weights[self._name] = 1 - sum(weights.values())
        names = sorted(models, key=node_index)
        in_order = [models[name] for name in names]
        if self._own_rule and len(models) > 1:  # peers do not learn each other's numbers of rows
            self._learner.load(self._own_rule([Update(models[n], 1, node_index(n)) for n in names]))
        elif not self._experiment.rule:
            self._learner.load(weighted_mean(in_order, [weights[name] for name in names]))
        elif len(models) >= self._experiment.fewest_updates:  # or it trusts only itself
            self._learner.load(robust.combine(in_order, self._conduct.start, self._experiment))
        self._conduct.mark_start()
        self._neighbourhood.push(exchange.send_after, header, shared)
