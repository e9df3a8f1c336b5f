"""The loops' operands: parameters in the layout that each wants, and sums for their gradients.

A stage serves one pass over a batch, whole or in chunks of rows. Activations are contiguous
(rows, positions, channels) tensors.
"""

from functools import cached_property

import torch
from torch import Tensor

from gradwire_core.models.kernels import onednn
from gradwire_core.models.kernels.loader import run_loop

_UNWANTED = torch.empty(0, 0, dtype=torch.float32, device="cpu")


def _flat(x: Tensor | None) -> Tensor:
    return _UNWANTED if x is None else x.flatten(1)


class _Convolution:
    def __init__(self, weight: Tensor, bias: Tensor, relu: bool) -> None:
        self.filters, self.channels, self.width = weight.shape
        self.weight = self._arrange(weight).contiguous()
        self.bias = bias.contiguous()
        self.relu = relu

    @staticmethod
    def _arrange(weight: Tensor) -> Tensor:
        raise NotImplementedError

    @cached_property
    def _sums(self) -> tuple[Tensor, Tensor]:
        return torch.zeros_like(self.weight), torch.zeros_like(self.bias)

    def gradients(self) -> tuple[Tensor, Tensor]:
        """The weight's and the bias's, over every call of `backward`."""
        grad_weight, grad_bias = self._sums
        return self._arrange(grad_weight), grad_bias


class Thin(_Convolution):
    """A convolution over so few inputs that it is cheaper to repeat than to remember."""

    @staticmethod
    def _arrange(weight: Tensor) -> Tensor:
        return weight.transpose(0, 2)

    def forward(self, x: Tensor, out: Tensor) -> Tensor:
        """Fill `out`, which may stop short of the last positions."""
        run_loop("thin_forward", *self._operands(x), out)
        return out

    def backward(self, x: Tensor, grad: Tensor, grad_x: Tensor | None) -> None:
        grad_weight, grad_bias = self._sums
        scratch = grad.new_empty(grad.shape[1:])
        results = _flat(grad_x), grad_weight.flatten(0, 1), grad_bias
        run_loop("thin_backward", *self._operands(x), grad, scratch, *results)

    def _operands(self, x: Tensor) -> tuple[Tensor | int, ...]:
        return _flat(x), self.channels, self.weight.flatten(0, 1), self.bias, self.relu


class Pooled(_Convolution):
    """A convolution and its max-pool, whose gradient is zero at all but the pool's winners."""

    def __init__(self, weight: Tensor, bias: Tensor, relu: bool, size: int) -> None:
        super().__init__(weight, bias, relu)
        self.size = size

    @staticmethod
    def _arrange(weight: Tensor) -> Tensor:
        return weight.transpose(1, 2)

    def windows(self, length: int) -> int:
        return (length - self.width + 1) // self.size

    def reach(self, windows: int) -> int:
        """How many of the input's positions count: the rest reach no window."""
        return windows * self.size + self.width - 1

    def forward(self, x: Tensor, out: Tensor, winners: Tensor) -> None:
        y = onednn.convolve(x, self.weight, self.bias)
        run_loop("pool", y, self.size, self.relu, out, winners)

    def backward(self, x: Tensor, winners: Tensor, grad: Tensor, grad_x: Tensor | None) -> None:
        grad_weight, grad_bias = self._sums
        operands = _flat(x), self.channels, _flat(self.weight), self.size, winners, grad
        run_loop("pooled_backward", *operands, _flat(grad_x), _flat(grad_weight), grad_bias)
