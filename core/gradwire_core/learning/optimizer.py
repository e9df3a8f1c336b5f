"""Adam and SGD through torch's functional forms: its optimiser classes take a second to import."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

from gradwire_core.schema.learning import TrainSettings


class Optimizer:
    saved = ("_means", "_squares", "_steps")

    def __init__(self, parameters: Iterable[Tensor], settings: TrainSettings) -> None:
        self._parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        adapted = self._parameters if self._settings.optimizer == "adam" else []
        self._means = [torch.zeros_like(parameter) for parameter in adapted]
        self._squares = [torch.zeros_like(parameter) for parameter in adapted]
        self._steps = [torch.zeros((), device=parameter.device) for parameter in adapted]

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients and clear them."""
        gradients = [gradient_of(parameter) for parameter in self._parameters]
        if self._settings.l2:
            self._add_penalty(gradients)
        if self._settings.optimizer == "sgd":
            for parameter, gradient in zip(self._parameters, gradients, strict=True):
                parameter.sub_(gradient, alpha=self._settings.lr)
        else:
            adam(
                self._parameters, gradients, self._means, self._squares, [], self._steps,
                lr=self._settings.lr, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0,
                fused=True, amsgrad=False, maximize=False,
            )  # fmt: skip
        for parameter in self._parameters:
            parameter.grad = None

    def _add_penalty(self, gradients: list[Tensor]) -> None:
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            if parameter.ndim > 1:
                gradient.add_(parameter, alpha=2 * self._settings.l2)


def gradient_of(parameter: Tensor) -> Tensor:
    if parameter.grad is None:  # it had no part in the loss
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad
