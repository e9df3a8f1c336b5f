"""FedAvg (McMahan et al., 2017). Every other algorithm overrides only what it changes."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import nn

from gradwire_core import catalog
from gradwire_core.experiment import Experiment
from gradwire_core.learning import robust
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.learner import Learner
from gradwire_core.tensors import Layout, Tensors, layout_of


class Update(NamedTuple):
    tensors: Tensors
    rows: int
    node: int


class FedAvgNode:
    saved: tuple[str, ...] = ()  # the attributes that a checkpoint must hold

    def __init__(self, learner: Learner, experiment: Experiment) -> None:
        self.learner = learner
        self.experiment = experiment
        self.parameters = trainable(learner.layers)

    def receive(self, broadcast: Tensors) -> None:
        self.learner.adopt(broadcast)

    def correct_gradients(self) -> None:
        """Called between every backward pass and its step."""

    def update(self) -> Tensors:
        return self.learner.state()


class FedAvgServer:
    saved: tuple[str, ...] = ("model",)

    def __init__(self, layers: nn.Sequential, experiment: Experiment) -> None:
        self.model: Tensors = layers.state_dict()
        self.experiment = experiment

    def broadcast(self) -> Tensors:
        return self.model

    def aggregate(self, updates: Sequence[Update]) -> None:
        models = [
            u._replace(tensors={name: u.tensors[name] for name in self.model}) for u in updates
        ]
        combined = self.combine(models)
        self.model = {name: combined[name].to(old.dtype) for name, old in self.model.items()}

    def combine(self, models: Sequence[Update]) -> Tensors:
        return weighted_mean([model.tensors for model in models], [model.rows for model in models])


class RobustServer(FedAvgServer):
    def combine(self, models: Sequence[Update]) -> Tensors:
        return robust.combine([model.tensors for model in models], self.model, self.experiment)


class Algorithm(NamedTuple):
    node: type[FedAvgNode]
    server: type[FedAvgServer]

    def layout(self, layers: nn.Sequential, experiment: Experiment) -> Layout:
        """What a broadcast holds. An update holds the same."""
        return layout_of(self.server(layers, experiment).broadcast())


def algorithm_of(experiment: Experiment) -> Algorithm:
    """A plain function from updates to one model stands for FedAvg with that rule."""
    if experiment.rule:
        return Algorithm(FedAvgNode, RobustServer)
    entry = catalog.load(catalog.ALGORITHMS, experiment.aggregation.algorithm)
    if isinstance(entry, Algorithm):
        return entry

    class RuleServer(FedAvgServer):
        def combine(self, models: Sequence[Update]) -> Tensors:
            return dict(entry(models))

    return Algorithm(FedAvgNode, RuleServer)


def trainable(layers: nn.Module) -> Tensors:
    return {name: tensor for name, tensor in layers.named_parameters() if tensor.requires_grad}


ALGORITHM = Algorithm(FedAvgNode, FedAvgServer)
