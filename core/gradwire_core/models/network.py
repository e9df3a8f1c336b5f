"""A run's model: built from the seed, cut in two, and counted."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import nn

from gradwire_core import catalog
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import BACKEND
from gradwire_core.models import checks
from gradwire_core.models.handoff import handoff_depth
from gradwire_core.models.kernels.matching import ends_with_relu
from gradwire_core.seeds import derive_seed
from gradwire_core.tensors import Spec


@dataclass(frozen=True)
class Network:
    """All share their layers. Where nodes train the whole model, `back` is empty.

    A node owns `front`. It runs `near`, and the back end runs the rest, `lent`, on its behalf.
    """

    whole: nn.Sequential
    front: nn.Sequential
    back: nn.Sequential
    near: nn.Sequential
    lent: nn.Sequential
    features: int
    classes: int

    @classmethod
    def build(cls, experiment: Experiment, features: int, classes: int) -> "Network":
        name = experiment.model.name
        with torch.random.fork_rng(devices=[]), catalog.blamed(name):
            torch.default_generator.manual_seed(derive_seed(experiment.seed, "weights"))
            whole = catalog.load(catalog.MODELS, name)(features, classes)
            if not isinstance(whole, nn.Sequential):
                raise InputError(f"{name} must return an nn.Sequential, not {type(whole).__name__}")
            with catalog.blamed(name, f"on rows of {features} features"):
                # It also gives lazy layers their weights.
                checks.check_answers(name, _probe(whole, features, rows=2), 2, classes)
            checks.check_state(name, whole)
            front, back = _halves(whole, _depth(whole, experiment))
            if not isinstance(_probe(front, features), torch.Tensor):
                raise InputError(f"model.cut: only one tensor can cross the cut of {name}")
            handoff = experiment.model.handoff if len(back) else None
            depth = handoff_depth(front, features, handoff, experiment.train.batch_size)
            near, lent = _halves(front, depth)
        return cls(whole, front, back, near, lent, features, classes)

    def divided(self, cut: int, handoff: int) -> "Network":
        """The same layers, with so many children in `front` and in `near`."""
        front, back = _halves(self.whole, cut)
        return Network(
            self.whole, front, back, *_halves(front, handoff), self.features, self.classes
        )

    @property
    def cut(self) -> str | None:
        return list(self.front._modules)[-1] if len(self.back) else None

    @property
    def node_parameters(self) -> int:
        return sum(tensor.numel() for tensor in self.front.parameters())

    @property
    def handoff(self) -> str | None:
        return list(self.near._modules)[-1] if len(self.lent) else None

    @property
    def sends_relu_output(self) -> bool:
        return ends_with_relu(self.near)

    def held_by(self, participant: str) -> nn.Sequential:
        return self.back if participant == BACKEND else self.front

    def smashed_row(self) -> Spec:
        """What one row has become when it leaves the node."""
        row = _probe(self.near, self.features)[0]
        return Spec(row.dtype, tuple(row.shape))

    def flops(self) -> tuple[int, int]:
        """Forward FLOPs per row, on a node and on the back end."""
        near = _count_flops(self.near, self.features)
        return near, _count_flops(self.whole, self.features) - near


def _halves(layers: nn.Sequential, depth: int) -> tuple[nn.Sequential, nn.Sequential]:
    return cast(nn.Sequential, layers[:depth]), cast(nn.Sequential, layers[depth:])


def _depth(whole: nn.Sequential, experiment: Experiment) -> int:
    """How many of the children a node holds."""
    cuts, chosen, name = checks.cuts_of(whole), experiment.model.cut_layer, experiment.model.name
    if chosen is not None and chosen not in cuts:
        choices = f"choose one of {', '.join(cuts)}" if cuts else "it cannot be cut at all"
        raise InputError(f"model.cut: {name} cannot be cut after {chosen!r}; {choices}")
    if not experiment.parts.is_split:
        return len(whole)
    if not cuts:
        raise InputError(f"{name} cannot be cut: both sides need parameters of their own")
    return cuts[chosen] if chosen else min(cuts.values())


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
def _probe(layers: nn.Sequential, features: int, rows: int = 1) -> torch.Tensor:
    layers.eval()  # leaves running statistics and the random stream untouched
    output: torch.Tensor = layers(torch.zeros(rows, features))
    layers.train()
    return output
