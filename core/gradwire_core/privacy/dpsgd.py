"""DP-SGD (Abadi et al., 2016). Opacus gives each row's gradient. The coordinator keeps count."""

import math
import secrets
import warnings
from copy import deepcopy
from typing import Any

import torch
from opacus import GradSampleModule
from opacus.validators import ModuleValidator
from torch import Tensor, nn

from gradwire_core.data.dataset import Part
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.learning.fedavg import trainable
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.local import Backward, Rows
from gradwire_core.learning.loss import Objective, mean_loss
from gradwire_core.models.network import Network
from gradwire_core.privacy.noise import secret_normal, secret_uniform

ROW_GRADIENT_BYTES = 16 << 20  # of the rows that are taken at once, so that they stay in the cache

# Opacus hooks the first layer too, whose input needs no gradient.
warnings.filterwarnings("ignore", "Full backward hook is firing")


def sample_rate(rows: int, batch_size: int) -> float:
    """So that an epoch has as many steps as it otherwise would."""
    return 1 / math.ceil(rows / batch_size)


class PrivateBackward(Backward):
    def __init__(
        self, learner: Learner, shard: Part, experiment: Experiment, noise_multiplier: float
    ) -> None:
        super().__init__(learner, shard)
        self._rate = sample_rate(len(shard.rows), experiment.train.batch_size)
        self._clip, self._noise_multiplier = experiment.privacy.clip, noise_multiplier
        self._rows = _RowGradients(learner.layers)

    def __call__(self, rows: Rows, objective: Objective) -> Tensor:
        """It draws its own batch in place of `rows`, and keeps the loss to itself."""
        parameters, shard = self._rows.parameters, self._shard.rows
        sums = [torch.zeros_like(parameter, dtype=torch.float64) for parameter in parameters]
        sampled = shard[(secret_uniform(len(shard)) < self._rate).numpy()]
        for start in range(0, len(sampled), self._rows.at_once):
            # Dropout's masks go by position. If they were known, one row could shift all others'.
            torch.manual_seed(secrets.randbits(63))
            gradients = self._rows.of(
                *self._fetch(sampled[start:][: self._rows.at_once]), objective
            )
            for total, clipped in zip(sums, _clipped_sums(gradients, self._clip), strict=True):
                total += clipped
        for parameter, total in zip(parameters, sums, strict=True):
            total += self._noise_multiplier * self._clip * secret_normal(total)
            parameter.grad = (total / (self._rate * len(shard))).to(parameter.dtype)
        return torch.zeros(())


class _RowGradients:
    def __init__(self, layers: nn.Sequential) -> None:
        self.parameters: list[Any] = list(trainable(layers).values())
        self.at_once = max(1, ROW_GRADIENT_BYTES // sum(w.nbytes for w in self.parameters))
        for layer in layers.modules():
            if getattr(layer, "inplace", False):  # it would overwrite what the hooks keep
                layer.inplace = False  # type: ignore[assignment]
        self._module = GradSampleModule(layers, loss_reduction="mean")

    def of(self, features: Tensor, labels: Tensor, objective: Objective) -> list[Tensor]:
        """For each parameter, with a gradient in every row."""
        torch.autograd.backward(objective(self._module(features), labels))
        gradients = [
            w.new_zeros(len(labels), *w.shape) if w.grad_sample is None else w.grad_sample
            for w in self.parameters
        ]
        self._module.zero_grad(set_to_none=True)
        return gradients


def _clipped_sums(gradients: list[Tensor], bound: float) -> list[Tensor]:
    """A row whose gradient is not finite counts as none, or the result would give it away."""
    flat = [each.reshape(len(each), -1) for each in gradients]
    norms = torch.stack([each.norm(dim=1) for each in flat]).norm(dim=0)
    if not (are_finite := norms.isfinite()).all():
        flat, norms = [each[are_finite] for each in flat], norms[are_finite]
    factors = (bound / (norms + 1e-6)).clamp(max=1)
    return [
        (factors @ each).view(like.shape[1:]) for each, like in zip(flat, gradients, strict=True)
    ]


def check_model(network: Network) -> None:
    """Clipping bounds a row's influence only if the row reaches the result by its own gradient."""
    layers = deepcopy(network.whole)
    for path, layer in layers.named_modules():
        if not list(layer.children()) and ModuleValidator.validate(layer):
            raise _unfit(
                f"the layer {path} ({type(layer).__name__}) is not one that Opacus can train"
            )
    rows = torch.randn(4, network.features, generator=torch.Generator().manual_seed(0))
    outputs = []
    for batch in (rows, torch.cat([rows[:1], 3 - rows[1:]])):
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            outputs.append(layers(batch)[0])
    if not outputs[0].allclose(outputs[1], atol=1e-6):
        raise _unfit("the model's answer for a row depends on the other rows of its batch")
    if not all(map(torch.equal, layers.buffers(), network.whole.buffers())):
        raise _unfit("the model keeps statistics of the rows in a buffer")
    _check_gradients(layers, rows, torch.zeros(len(rows), dtype=torch.int64))


def _check_gradients(layers: nn.Sequential, rows: Tensor, labels: Tensor) -> None:
    """Opacus errs if a weight is used outside its layer, or rows are not the first dimension."""
    parameters = trainable(layers)
    with torch.random.fork_rng(devices=[]):
        logits = layers(rows.clone())
    losses = map(mean_loss, torch.split(logits, 1), torch.split(labels, 1))
    weights = list(parameters.values())
    by_torch = [
        torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
        for loss in losses
    ]
    with torch.random.fork_rng(devices=[]):
        by_opacus = _RowGradients(layers).of(rows, labels, mean_loss)
    for name, found, *each in zip(parameters, by_opacus, *by_torch, strict=True):
        true = torch.stack(each)
        if found.shape != true.shape or (found - true).norm() > 0.01 * true.norm() + 1e-6:
            raise _unfit(f"Opacus cannot tell each row's gradient of {name}")


def _unfit(why: str) -> InputError:
    return InputError(f"privacy.epsilon would not hold: {why}")
