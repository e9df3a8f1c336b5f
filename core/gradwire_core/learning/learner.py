"""Layers that train: a whole model, a front end or a back end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import AGGREGATOR, BACKEND
from gradwire_core.learning.optimizer import Optimizer
from gradwire_core.models.kernels import accelerate
from gradwire_core.plugins import Plugin
from gradwire_core.tensors import Tensors


def executable(layers: nn.Sequential, experiment: Experiment, device: str) -> nn.Module:
    """The layers themselves, or a faster module that shares their parameters."""
    is_tuned = experiment.model.kernels == "tuned" and not experiment.is_private
    return accelerate(layers) if is_tuned and device == "cpu" else layers


class Learner:
    saved = ("_state", "optimizer")

    def __init__(
        self,
        layers: nn.Sequential,
        experiment: Experiment,
        device: str,
        runs: nn.Sequential | None = None,
    ) -> None:
        """It owns `layers`. After a hand-off, those that it `runs` are fewer or more."""
        self.layers, self.device = layers.to(device), device
        runs = layers if runs is None else runs.to(device)
        self.forward: Callable[[torch.Tensor], torch.Tensor] = executable(runs, experiment, device)
        if Plugin.named_by(experiment.model.name):
            self.forward = partial(_forward_with_care, self.forward, runs)
        self.optimizer = Optimizer(layers.parameters(), experiment.train)
        self._state: Tensors = dict(layers.state_dict())
        self._resets_optimizer = experiment.resets_optimizer

    def state(self) -> Tensors:
        """Parameters and buffers. They are not copies, and change with the next step."""
        return self._state

    def load(self, state: Tensors) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])

    def adopt(self, global_model: Tensors) -> None:
        self.load(global_model)
        if self._resets_optimizer:
            self.optimizer.reset()


def _forward_with_care(
    forward: Callable[[torch.Tensor], torch.Tensor], layers: nn.Module, rows: torch.Tensor
) -> torch.Tensor:
    """A user's layers may view their input or change it in place, and may normalise by batch."""
    if rows.requires_grad:  # it has crossed the cut
        rows = rows.clone(memory_format=torch.contiguous_format)
    if len(rows) > 1:
        return forward(rows)
    # A shard's last batch may be one row, which has no statistics of its own.
    norms = [layer for layer in layers.modules() if isinstance(layer, _BatchNorm)]
    for norm in norms:
        norm.eval()
    output = forward(rows)
    for norm in norms:
        norm.train()
    return output


def check_device(experiment: Experiment, participant: str) -> None:
    role = "backend" if participant == BACKEND else "nodes"
    device = "cpu" if participant == AGGREGATOR else getattr(experiment.device, role)
    if device != "cpu" and int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        cause = (
            f"torch finds {torch.cuda.device_count()} CUDA devices on this machine"
            if torch.backends.cuda.is_built()  # type: ignore[no-untyped-call]
            else f"torch {torch.__version__} was built without CUDA"
        )
        raise InputError(f"device.{role}={device}: {cause}. Use device=cpu")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """This may be the user's own process, so the setting is put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
