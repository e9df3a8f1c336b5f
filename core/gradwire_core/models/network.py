"""A run's model: built from the seed, cut in two, and counted."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import nn

from gradwire_core import catalog
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import BACKEND
from gradwire_core.seeds import derive_seed
from gradwire_core.tensors import Spec


@dataclass(frozen=True)
class Network:
    """The three share their layers. Where nodes train the whole model, `back` is empty."""

    whole: nn.Sequential
    front: nn.Sequential
    back: nn.Sequential
    features: int
    classes: int

    @classmethod
    def build(cls, experiment: Experiment, features: int, classes: int) -> "Network":
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(experiment.seed, "weights"))
            whole: nn.Sequential = catalog.load(catalog.MODELS, experiment.model.name)(
                features, classes
            )
        cuts = [name for name, _ in whole.named_children()][:-1]
        if experiment.model.cut_layer not in cuts:
            raise InputError(
                f"model.cut: {experiment.model.name} cannot be cut after "
                f"{experiment.model.cut_layer!r}; choose one of {', '.join(cuts)}"
            )
        depth = cuts.index(experiment.model.cut_layer) + 1 if experiment.parts.is_split else None
        front = cast(nn.Sequential, whole[:depth])
        return cls(whole, front, cast(nn.Sequential, whole[len(front) :]), features, classes)

    def held_by(self, participant: str) -> nn.Sequential:
        return self.back if participant == BACKEND else self.front

    def smashed_row(self) -> Spec:
        """What one row has become at the cut."""
        row = _probe(self.front, self.features)[0]
        return Spec(row.dtype, tuple(row.shape))

    def flops(self) -> tuple[int, int]:
        """Forward FLOPs per row, in front of the cut and behind it."""
        front = _count_flops(self.front, self.features)
        return front, _count_flops(self.whole, self.features) - front


def _count_flops(layers: nn.Sequential, features: int) -> int:
    """Two per multiply-add of the dense and convolution layers."""
    counts: list[int] = []
    hooks = [
        layer.register_forward_hook(
            lambda layer, _, output: counts.append(2 * output.numel() * layer.weight[0].numel())
        )
        for layer in layers.modules()
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d)
    ]
    _probe(layers, features)
    for hook in hooks:
        hook.remove()
    return sum(counts)


@torch.no_grad()
def _probe(layers: nn.Sequential, features: int) -> torch.Tensor:
    layers.eval()  # leaves running statistics and the random stream untouched
    output: torch.Tensor = layers(torch.zeros(1, features))
    layers.train()
    return output
