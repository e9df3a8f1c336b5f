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


def convolve(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """(rows, positions, channels) by (filters, width, channels), to (rows, positions, filters)."""
    # As images one pixel high, because torch keeps channels-last only in two dimensions.
    image, filters = (tensor.unsqueeze(1).permute(0, 3, 1, 2) for tensor in (x, weight))
    return functional.conv2d(image, filters, bias).permute(0, 2, 3, 1).squeeze(1).contiguous()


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
