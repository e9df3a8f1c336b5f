"""Optimisers on the server, which take Δ, the mean update, for a step downhill.

FedAvgM is Hsu, Qi and Brown's (2019). FedAdam and FedYogi are from Algorithm 2 of Reddi et al.
(2021), which corrects no bias. Buffers, such as running statistics, are only averaged.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gradwire_core.experiment import Experiment
from gradwire_core.learning.fedavg import Algorithm, FedAvgNode, FedAvgServer, Update
from gradwire_core.tensors import Tensors


class FedAvgMServer(FedAvgServer):
    saved: tuple[str, ...] = ("model", "m")
    default_lr = 1.0

    def __init__(self, layers: nn.Sequential, experiment: Experiment) -> None:
        super().__init__(layers, experiment)
        self.settings = experiment.aggregation
        parameters = layers.named_parameters(remove_duplicate=False)
        self.m = {name: torch.zeros_like(w) for name, w in parameters if w.requires_grad}

    def combine(self, models: Sequence[Update]) -> Tensors:
        x, mean = self.model, super().combine(models)
        lr = self.settings.server_lr or self.default_lr
        return mean | {n: x[n] + lr * self.direction(n, mean[n] - x[n]) for n in self.m}

    def direction(self, name: str, delta: Tensor) -> Tensor:
        self.m[name] = self.settings.momentum * self.m[name] + delta
        return self.m[name]


class FedAdamServer(FedAvgMServer):
    saved = ("model", "m", "v")
    default_lr = 0.01

    def __init__(self, layers: nn.Sequential, experiment: Experiment) -> None:
        super().__init__(layers, experiment)
        self.v = {name: torch.full_like(m, self.settings.tau**2) for name, m in self.m.items()}

    def direction(self, name: str, delta: Tensor) -> Tensor:
        beta1 = self.settings.momentum
        self.m[name] = beta1 * self.m[name] + (1 - beta1) * delta
        self.v[name] = self.second_moment(self.v[name], delta**2, self.settings.beta2)
        return self.m[name] / (self.v[name].sqrt() + self.settings.tau)

    def second_moment(self, v: Tensor, square: Tensor, beta2: float) -> Tensor:
        return beta2 * v + (1 - beta2) * square


class FedYogiServer(FedAdamServer):
    def second_moment(self, v: Tensor, square: Tensor, beta2: float) -> Tensor:
        return v - (1 - beta2) * square * (v - square).sign()


FEDAVGM = Algorithm(FedAvgNode, FedAvgMServer)
FEDADAM = Algorithm(FedAvgNode, FedAdamServer)
FEDYOGI = Algorithm(FedAvgNode, FedYogiServer)
