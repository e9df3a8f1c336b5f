"""Gossip learning (Hegedűs, Danner and Jelasity, 2021): what a node sends, and how it merges."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from gradwire_core.experiment import Experiment
from gradwire_core.learning import robust
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.tensors import Layout, Spec, Tensors, layout_of

Completion = Callable[[Tensors, Tensors], Tensors]  # fills the gaps in what was sent from one's own


class Rumour(NamedTuple):
    tensors: Tensors
    age: int
    sample_seed: int


class GossipModel:
    """A node's model and its age: the rows seen by it, or by the oldest model merged into it."""

    saved = ("age",)

    def __init__(
        self, state: Tensors, experiment: Experiment, start: Tensors | None = None
    ) -> None:
        """`start`, which a robust rule needs, is the model before its latest training."""
        self.state, self._start = state, start or state
        self.age = 0
        self._experiment, self._settings = experiment, experiment.gossip

    def layout(self) -> Layout:
        if self._settings.share == 1:
            return layout_of(self.state)
        return {name: Spec(t.dtype, (self._sample_size(t),)) for name, t in self.state.items()}

    def rumour(self, model: Tensors, sample_seed: int) -> Rumour:
        coordinates = self._coordinates(sample_seed)
        return Rumour(_gather(model, coordinates), self.age, sample_seed if coordinates else 0)

    def merge(self, received: Rumour, complete: Completion = lambda sent, _: sent) -> None:
        coordinates = self._coordinates(received.sample_seed)
        own = _gather(self.state, coordinates)
        pair = [own, complete(received.tensors, own)]
        if self._experiment.rule:
            merged = robust.combine(pair, _gather(self._start, coordinates), self._experiment)
        else:
            weight = self._weight(received.age)
            merged = weighted_mean(pair, [1 - weight, weight])
        for name, tensor in self.state.items():
            if coordinates:
                tensor.put_(coordinates[name], merged[name])
            else:
                tensor.copy_(merged[name])
        if not self._experiment.rule:  # which takes nobody's word for an age
            self.age = (
                received.age if self._settings.merge == "replace" else max(self.age, received.age)
            )

    def _weight(self, received_age: int) -> float:
        match self._settings.merge:
            case "replace":
                return 1.0
            case "fixed":
                return self._settings.alpha
            case "age":
                return received_age / (self.age + received_age) if self.age + received_age else 0.5

    def _sample_size(self, tensor: torch.Tensor) -> int:
        return max(1, round(self._settings.share * tensor.numel()))

    def _coordinates(self, sample_seed: int) -> Tensors:
        """Both ends draw them from the seed, so no index crosses the wire. Empty means all."""
        if self._settings.share == 1:
            return {}
        stream = np.random.default_rng(sample_seed)
        return {
            name: torch.from_numpy(
                stream.choice(t.numel(), self._sample_size(t), replace=False, shuffle=False)
            ).to(t.device)
            for name, t in self.state.items()
        }


def _gather(model: Tensors, coordinates: Tensors) -> Tensors:
    return {name: model[name].take(chosen) for name, chosen in coordinates.items()} or model
