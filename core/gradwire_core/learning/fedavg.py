"""FedAvg (McMahan et al., 2017). Every other algorithm overrides only what it changes."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from torch import Tensor, nn

from gradwire_core import catalog
from gradwire_core.experiment import Experiment
from gradwire_core.learning import robust
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.learner import Learner
from gradwire_core.plugins import Plugin
from gradwire_core.tensors import Layout, Tensors, are_finite, layout_of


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


class OwnRuleServer(FedAvgServer):
    def combine(self, models: Sequence[Update]) -> Tensors:
        rule = own_rule(self.experiment)
        assert rule
        return rule(models)


class Algorithm(NamedTuple):
    node: type[FedAvgNode]
    server: type[FedAvgServer]

    def layout(self, layers: nn.Sequential, experiment: Experiment) -> Layout:
        """What a broadcast holds. An update holds the same."""
        return layout_of(self.server(layers, experiment).broadcast())


def algorithm_of(experiment: Experiment) -> Algorithm:
    if experiment.rule:
        return Algorithm(FedAvgNode, RobustServer)
    if own_rule(experiment):
        return Algorithm(FedAvgNode, OwnRuleServer)
    algorithm: Algorithm = catalog.load(catalog.ALGORITHMS, experiment.aggregation.algorithm)
    return algorithm


def own_rule(experiment: Experiment) -> Callable[[Sequence[Update]], Tensors] | None:
    """The user's function from several models to one, if that is what the setting names."""
    plugin = Plugin.named_by(experiment.aggregation.algorithm)
    if not plugin or isinstance(function := plugin.load(), Algorithm):
        return None

    def checked(models: Sequence[Update]) -> Tensors:
        with plugin.blamed():
            result, wanted = function(models), models[0].tensors
            for name, like in wanted.items():
                tensor = result.get(name) if isinstance(result, Mapping) else None
                if not (isinstance(tensor, Tensor) and tensor.shape == like.shape):
                    raise ValueError(f"it must return a dict with a torch tensor like {name!r}")
            combined = {name: result[name].to(like) for name, like in wanted.items()}
            if not are_finite(combined):
                raise ValueError("it made nan or infinity of finite models")
        return combined

    return checked


def trainable(layers: nn.Module) -> Tensors:
    return {name: tensor for name, tensor in layers.named_parameters() if tensor.requires_grad}


ALGORITHM = Algorithm(FedAvgNode, FedAvgServer)
