"""Whether a node is honest, and what an adversary makes of its labels and of its updates."""

import torch
from torch import Tensor

from gradwire_core.experiment import Experiment
from gradwire_core.learning.learner import Learner
from gradwire_core.seeds import derive_seed, random_stream
from gradwire_core.tensors import Tensors


def adversaries_of(experiment: Experiment) -> list[int]:
    """The same in every framework, and one more adversary leaves the others who they were."""
    order = random_stream(experiment.seed, "adversaries").permutation(experiment.node_count)
    return sorted(order[: experiment.adversary_count].tolist())


class Conduct:
    saved = ("start",)

    def __init__(
        self, experiment: Experiment, node: int, learner: Learner, classes: int, benign: int | None
    ) -> None:
        self._seed, self._node, self._settings = experiment.seed, node, experiment.adversary
        self._attack = self._settings.attack if node in adversaries_of(experiment) else None
        self._falsifies = bool(self._attack) and self._settings.falsifies_updates
        self._learner, self._classes, self._benign = learner, classes, benign
        self._noise = torch.Generator()
        # The model before the training that the node has yet to share. Its update counts from here.
        self.start: Tensors = {}
        if self._falsifies or (experiment.rule and experiment.parts.has_graph):
            self.start = {name: tensor.clone() for name, tensor in learner.state().items()}

    def begin_round(self, number: int) -> None:
        self._noise.manual_seed(derive_seed(self._seed, "adversary's noise", self._node, number))

    def mark_start(self) -> None:
        for name, tensor in self.start.items():
            tensor.copy_(self._learner.state()[name])

    def labels(self, true: Tensor) -> Tensor:
        match self._attack:
            case "label-flip":
                return (true + 1) % self._classes
            case "benign-labels":
                assert self._benign is not None
                return torch.full_like(true, self._benign)
        return true

    def shared(self, model: Tensors) -> Tensors:
        """An honest node's are its own tensors, not copies. Buffers are never falsified."""
        if not self._falsifies:
            return model
        parameters = dict(self._learner.layers.named_parameters(remove_duplicate=False))
        return {
            name: self.start[name] + self._falsified(tensor - self.start[name])
            if name in parameters
            else tensor.clone()
            for name, tensor in model.items()
        }

    def _falsified(self, update: Tensor) -> Tensor:
        if self._attack == "noise":
            noise = torch.randn(update.shape, generator=self._noise).to(update)
            update = noise * update.square().mean().sqrt()
        return update * self._settings.scale * (-1 if self._attack == "sign-flip" else 1)
