"""SCAFFOLD (Karimireddy et al., 2020): control variates c and cᵢ cancel each node's drift.

A node's new cᵢ is the mean of its raw gradients. Under plain SGD that is the paper's cheap update,
cᵢ - c + (x - y) / (K·lr), and unlike that formula it is still a gradient under Adam.
"""

from collections.abc import Sequence

import torch
from torch import nn

from gradwire_core.experiment import Experiment
from gradwire_core.learning.fedavg import Algorithm, FedAvgNode, FedAvgServer, Update, trainable
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.optimizer import gradient_of
from gradwire_core.tensors import Tensors


def _zero_controls(parameters: Tensors) -> Tensors:
    return {f"control/{name}": torch.zeros_like(w) for name, w in parameters.items()}


class ScaffoldNode(FedAvgNode):
    def __init__(self, learner: Learner, experiment: Experiment) -> None:
        super().__init__(learner, experiment)
        self.control = _zero_controls(self.parameters)

    def receive(self, broadcast: Tensors) -> None:
        super().receive(broadcast)
        self.correction = {key: broadcast[key].to(c) - c for key, c in self.control.items()}
        self.gradient_sum = _zero_controls(self.parameters)
        self.steps = 0

    def correct_gradients(self) -> None:
        self.steps += 1
        for key, w in zip(self.control, self.parameters.values(), strict=True):
            self.gradient_sum[key] += gradient_of(w)
            gradient_of(w).add_(self.correction[key])

    def update(self) -> Tensors:
        old = self.control
        self.control = {key: total / self.steps for key, total in self.gradient_sum.items()}
        return super().update() | {key: self.control[key] - old[key] for key in old}


class ScaffoldServer(FedAvgServer):
    def __init__(self, layers: nn.Sequential, experiment: Experiment) -> None:
        super().__init__(layers, experiment)
        self.control = _zero_controls(trainable(layers))

    def broadcast(self) -> Tensors:
        return self.model | self.control

    def aggregate(self, updates: Sequence[Update]) -> None:
        super().aggregate(updates)
        # Over all nodes, not the active ones: c stays the mean of every node's cᵢ.
        nodes = self.experiment.node_count
        for key, c in self.control.items():
            self.control[key] = c + sum(update.tensors[key] for update in updates) / nodes


ALGORITHM = Algorithm(ScaffoldNode, ScaffoldServer)
