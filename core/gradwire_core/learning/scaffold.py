"""SCAFFOLD (Karimireddy et al., 2020): control variates c and cᵢ cancel each node's drift.

A node's new cᵢ is the mean of its raw gradients. Under plain SGD that is the paper's cheap update,
cᵢ - c + (x - y) / (K·lr), and unlike that formula it is still a gradient under Adam.

A node sends its new cᵢ rather than the change, and the server remembers the last. So c stays the
mean of the cᵢ when an update is lost, or either end goes back to a checkpoint.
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
    saved = ("control", "correction", "gradient_sum", "steps")

    def __init__(self, learner: Learner, experiment: Experiment) -> None:
        super().__init__(learner, experiment)
        self.control = _zero_controls(self.parameters)
        self.correction = _zero_controls(self.parameters)
        self.gradient_sum = _zero_controls(self.parameters)
        self.steps = 0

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
        self.control = {key: total / self.steps for key, total in self.gradient_sum.items()}
        return super().update() | self.control


class ScaffoldServer(FedAvgServer):
    saved = ("model", "control", "of_node")

    def __init__(self, layers: nn.Sequential, experiment: Experiment) -> None:
        super().__init__(layers, experiment)
        self.control = _zero_controls(trainable(layers))
        self.of_node = [_zero_controls(trainable(layers)) for _ in range(experiment.node_count)]

    def broadcast(self) -> Tensors:
        return self.model | self.control

    def aggregate(self, updates: Sequence[Update]) -> None:
        super().aggregate(updates)
        # Over all nodes, not the active ones: c stays the mean of every node's cᵢ.
        nodes = self.experiment.node_count
        for key, c in self.control.items():
            changes = (update.tensors[key] - self.of_node[update.node][key] for update in updates)
            self.control[key] = c + sum(changes) / nodes
        for update in updates:
            self.of_node[update.node] = {key: update.tensors[key] for key in self.control}


ALGORITHM = Algorithm(ScaffoldNode, ScaffoldServer)
