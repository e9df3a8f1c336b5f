"""FedProx (Li et al., 2020): FedAvg, with (μ/2)·‖w - x‖² tying a node's w to the global x."""

from gradwire_core.experiment import Experiment
from gradwire_core.learning.fedavg import Algorithm, FedAvgNode, FedAvgServer
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.optimizer import gradient_of
from gradwire_core.tensors import Tensors


class FedProxNode(FedAvgNode):
    saved = ("anchor",)

    def __init__(self, learner: Learner, experiment: Experiment) -> None:
        super().__init__(learner, experiment)
        self.anchor = {name: w.detach().clone() for name, w in self.parameters.items()}

    def receive(self, broadcast: Tensors) -> None:
        super().receive(broadcast)
        for name, x in self.anchor.items():
            x.copy_(broadcast[name])

    def correct_gradients(self) -> None:
        mu = self.experiment.aggregation.mu
        for name, w in self.parameters.items():
            gradient_of(w).add_(w.detach() - self.anchor[name], alpha=mu)


ALGORITHM = Algorithm(FedProxNode, FedAvgServer)
