"""Dense work, through oneDNN where torch has it."""

import platform
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional


def available() -> bool:
    """On other processors than x86, torch's oneDNN has other operators and other strengths."""
    return (
        platform.machine().lower() in ("x86_64", "amd64")
        and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and bool(torch.backends.mkldnn.enabled)
    )


class Convolution:
    """A Conv1d's weight and bias, applied from and to (rows, positions, channels)."""

    def __init__(self, weight: Tensor, bias: Tensor | None, groups: int = 1) -> None:
        self._filters = _as_image(weight.transpose(1, 2).contiguous())
        self._bias, self._groups = bias, groups
        self._direct = available()

    def __call__(self, x: Tensor) -> Tensor:
        operands = _as_image(x), self._filters, self._bias
        if self._direct:  # `conv2d` would pass oneDNN over for a chunk of few rows.
            y = torch.mkldnn_convolution(*operands, (0, 0), (1, 1), (1, 1), self._groups)
        else:
            y = functional.conv2d(*operands, groups=self._groups)
        return y.squeeze(2).transpose(1, 2).contiguous()


def _as_image(x: Tensor) -> Tensor:
    """One pixel high, because torch keeps channels-last only in two dimensions."""
    return x.unsqueeze(1).permute(0, 3, 1, 2)


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    y: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return y


class _Linear(torch.autograd.Function):
    """`functional.linear` on a matrix. On AMD processors it is twice as fast as torch's BLAS."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _linear(x, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        wants_x, wants_weight, wants_bias = ctx.needs_input_grad
        grad = grad.contiguous()
        return (
            _linear(grad, weight.T) if wants_x else None,
            _linear(grad.T, x.contiguous().T) if wants_weight else None,
            grad.sum(0) if wants_bias else None,
        )


linear: Callable[..., Tensor] = _Linear.apply
