"""Convolutions and pools as autograd functions, on contiguous (rows, positions, channels) tensors.

None of them saves its output, so a caller may overwrite that before the backward pass.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gradwire_core.models.kernels.loader import run_loop
from gradwire_core.models.kernels.stages import Pooled, Thin

# Floats in a chunk's widest activation. oneDNN is dear to call, so the forward pass takes more.
_FORWARD_CHUNK = 256 * 1024
_BACKWARD_CHUNK = 64 * 1024

Gradients = tuple[Tensor | None, ...]


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, size: int) -> Tensor:
        out, winners = _pool_results(x, x.shape[1] // size, x.shape[2])
        run_loop("pool", x, size, False, out, winners)
        ctx.save_for_backward(winners)
        ctx.size, ctx.shape = size, x.shape
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        grad_x = grad.new_empty(ctx.shape)
        run_loop("unpool", grad.contiguous(), *ctx.saved_tensors, ctx.size, grad_x)
        return grad_x, None


class _ThinConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        ctx.save_for_backward(x, weight, bias)
        ctx.relu = relu
        thin = Thin(weight, bias, relu)
        return thin.forward(x, x.new_empty(len(x), x.shape[1] - thin.width + 1, thin.filters))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, weight, bias = ctx.saved_tensors
        thin, grad_x = Thin(weight, bias, ctx.relu), _input_gradient(ctx, x)
        thin.backward(x, grad.contiguous(), grad_x)
        return grad_x, *thin.gradients(), None


class _PooledConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, relu: bool, size: int) -> Tensor:
        pooled = Pooled(weight, bias, relu, size)
        out, winners = _pool_results(x, pooled.windows(x.shape[1]), pooled.filters)
        for rows in _forward_chunks(len(x), x.shape[1] * max(pooled.channels, pooled.filters)):
            pooled.forward(x[rows], out[rows], winners[rows])
        ctx.save_for_backward(x, weight, bias, winners)
        ctx.relu, ctx.size = relu, size
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, weight, bias, winners = ctx.saved_tensors
        pooled, grad_x = Pooled(weight, bias, ctx.relu, ctx.size), _input_gradient(ctx, x)
        pooled.backward(x, winners, grad.contiguous(), grad_x)
        return grad_x, *pooled.gradients(), None, None


class _ThinPooledConv(torch.autograd.Function):
    """The two above in a row. The activation between them exists only a chunk at a time."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        thin_weight: Tensor,
        thin_bias: Tensor,
        thin_relu: bool,
        weight: Tensor,
        bias: Tensor,
        relu: bool,
        size: int,
    ) -> Tensor:
        thin, pooled = Thin(thin_weight, thin_bias, thin_relu), Pooled(weight, bias, relu, size)
        windows = pooled.windows(x.shape[1] - thin.width + 1)
        reach = pooled.reach(windows)
        out, winners = _pool_results(x, windows, pooled.filters)
        chunks = _forward_chunks(len(x), reach * max(pooled.channels, pooled.filters))
        buffer = x.new_empty(chunks[0].stop, reach, thin.filters)
        for rows in chunks:
            between = thin.forward(x[rows], buffer[: rows.stop - rows.start])
            pooled.forward(between, out[rows], winners[rows])
        ctx.save_for_backward(x, thin_weight, thin_bias, weight, bias, winners)
        ctx.thin_relu, ctx.relu, ctx.size = thin_relu, relu, size
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, thin_weight, thin_bias, weight, bias, winners = ctx.saved_tensors
        thin = Thin(thin_weight, thin_bias, ctx.thin_relu)
        pooled = Pooled(weight, bias, ctx.relu, ctx.size)
        grad, grad_x = grad.contiguous(), _input_gradient(ctx, x)
        reach = pooled.reach(grad.shape[1])
        chunks = _chunks(len(x), _BACKWARD_CHUNK // (reach * thin.filters))
        buffers = x.new_empty(2, chunks[0].stop, reach, thin.filters)
        for rows in chunks:
            between, grad_between = buffers[:, : rows.stop - rows.start]
            thin.forward(x[rows], between)
            pooled.backward(between, winners[rows], grad[rows], grad_between)
            thin.backward(x[rows], grad_between, None if grad_x is None else grad_x[rows])
        return grad_x, *thin.gradients(), None, *pooled.gradients(), None, None


max_pool: Callable[..., Tensor] = _MaxPool.apply
thin_conv: Callable[..., Tensor] = _ThinConv.apply
pooled_conv: Callable[..., Tensor] = _PooledConv.apply
thin_pooled_conv: Callable[..., Tensor] = _ThinPooledConv.apply


def _input_gradient(ctx: Any, x: Tensor) -> Tensor | None:
    return x.new_empty(x.shape) if ctx.needs_input_grad[0] else None


def _pool_results(x: Tensor, windows: int, channels: int) -> tuple[Tensor, Tensor]:
    return x.new_empty(len(x), windows, channels), x.new_empty(len(x), windows, channels)


def _forward_chunks(rows: int, floats_per_row: int) -> list[slice]:
    return _chunks(rows, _FORWARD_CHUNK * torch.get_num_threads() // floats_per_row)


def _chunks(rows: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
