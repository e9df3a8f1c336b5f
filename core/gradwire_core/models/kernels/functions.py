"""Convolutions and pools as autograd functions, on contiguous (rows, positions, channels) tensors.

None of them saves its output, so a caller may overwrite that before the backward pass. A thin
convolution has so few inputs under a filter that it is cheaper to repeat than to remember.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gradwire_core.models.kernels import loops, onednn, operands, winograd

# Floats per thread in a chunk's widest activation. Smaller chunks lose more in calls to oneDNN
# than they gain from the cache.
_CHUNK = 400 * 1024

Gradients = tuple[Tensor | None, ...]


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, size: int) -> Tensor:
        out, winners = _pool_results(x, x.shape[1] // size, x.shape[2])
        loops.pool(x, size, False, out, winners)
        ctx.save_for_backward(winners)
        ctx.size, ctx.shape = size, x.shape
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        (winners,) = ctx.saved_tensors
        starts = ctx.size * torch.arange(grad.shape[1]).unsqueeze(1)
        return grad.new_zeros(ctx.shape).scatter_(1, starts + winners.long(), grad), None


class _ThinConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        out = x.new_empty(len(x), _positions(x.shape[1], weight), len(weight))
        loops.thin_forward(x.flatten(1), operands.thin(weight, bias, relu), out)
        ctx.save_for_backward(x, weight, bias)
        ctx.relu = relu
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, weight, bias = ctx.saved_tensors
        inputs = x.flatten(1), operands.thin(weight, bias, ctx.relu), grad.contiguous()
        grad_x, grad_flat = _input_gradient(ctx, x)
        gradients, sums = operands.thin_sums(weight)
        loops.thin_backward(*inputs, x.new_empty(grad.shape[1:]), grad_flat, sums)
        return grad_x, *gradients, None


class _PooledConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, relu: bool, size: int) -> Tensor:
        out, winners = _pool_results(x, _positions(x.shape[1], weight) // size, len(weight))
        rows = _chunk_rows(len(x), x.shape[1], weight)
        _convolve_and_pool(torch.split(x, rows), rows, weight, bias, relu, size, out, winners)
        ctx.save_for_backward(x, weight, winners)
        ctx.size = size
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, weight, winners = ctx.saved_tensors
        pooled = operands.pooled(weight, ctx.size, winners, grad)
        grad_x, grad_flat = _input_gradient(ctx, x)
        gradients, sums = operands.pooled_sums(weight)
        loops.pooled_backward(x.flatten(1), pooled, grad_flat, sums)
        return grad_x, *gradients, None, None


class _ThinPooledConv(torch.autograd.Function):
    """The two above in a row. The activation between them exists only a few rows at a time."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        stem_weight: Tensor,
        stem_bias: Tensor,
        stem_relu: bool,
        weight: Tensor,
        bias: Tensor,
        relu: bool,
        size: int,
    ) -> Tensor:
        windows = _positions(_positions(x.shape[1], stem_weight), weight) // size
        reach = windows * size + weight.shape[2] - 1  # Later positions reach no window.
        rows = _chunk_rows(len(x), reach, weight)
        stem = operands.thin(stem_weight, stem_bias, stem_relu)

        def chunks() -> Iterator[Tensor]:
            between = x.new_empty(rows, reach, len(stem_weight))
            for flat in torch.split(x.flatten(1), rows):
                loops.thin_forward(flat, stem, between)
                yield between[: len(flat)]

        out, winners = _pool_results(x, windows, len(weight))
        _convolve_and_pool(chunks(), rows, weight, bias, relu, size, out, winners)
        ctx.save_for_backward(x, stem_weight, stem_bias, weight, winners)
        ctx.stem_relu, ctx.size, ctx.reach = stem_relu, size, reach
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, stem_weight, stem_bias, weight, winners = ctx.saved_tensors
        stem = operands.thin(stem_weight, stem_bias, ctx.stem_relu)
        pooled = operands.pooled(weight, ctx.size, winners, grad)
        scratch = x.new_empty(2, ctx.reach, len(stem_weight))
        grad_x, grad_flat = _input_gradient(ctx, x)
        stem_gradients, stem_sums = operands.thin_sums(stem_weight)
        gradients, sums = operands.pooled_sums(weight)
        loops.thin_pooled_backward(x.flatten(1), stem, pooled, scratch, grad_flat, stem_sums, sums)
        return grad_x, *stem_gradients, None, *gradients, None, None


max_pool: Callable[..., Tensor] = _MaxPool.apply
thin_conv: Callable[..., Tensor] = _ThinConv.apply
pooled_conv: Callable[..., Tensor] = _PooledConv.apply
thin_pooled_conv: Callable[..., Tensor] = _ThinPooledConv.apply


def _convolve_and_pool(
    chunks: Iterable[Tensor],
    rows: int,
    weight: Tensor,
    bias: Tensor,
    relu: bool,
    size: int,
    out: Tensor,
    winners: Tensor,
) -> None:
    convolve = (
        winograd.Convolution(weight, bias, rows, out.shape[1] * size)
        if winograd.pays(weight)
        else onednn.Convolution(weight, bias)
    )
    results = zip(torch.split(out, rows), torch.split(winners, rows), strict=True)
    for chunk, result in zip(chunks, results, strict=True):
        loops.pool(convolve(chunk), size, relu, *result)


def _positions(length: int, weight: Tensor) -> int:
    return length - weight.shape[2] + 1


def _chunk_rows(rows: int, length: int, weight: Tensor) -> int:
    fit = _CHUNK * torch.get_num_threads() // (length * max(weight.shape[:2]))
    return min(max(fit, 1), rows)


def _pool_results(x: Tensor, windows: int, channels: int) -> tuple[Tensor, Tensor]:
    return x.new_empty(len(x), windows, channels), x.new_empty(len(x), windows, channels)


def _input_gradient(ctx: Any, x: Tensor) -> tuple[Tensor | None, Tensor]:
    """Room for it, as autograd wants it and as the loops do."""
    if not ctx.needs_input_grad[0]:
        return None, x.new_empty(len(x), 0)
    grad_x = x.new_empty(x.shape)
    return grad_x, grad_x.flatten(1)
