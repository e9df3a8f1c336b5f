"""Backward through a max-pool and the convolution before it, by way of the winners alone."""

from typing import NamedTuple

import numpy as np

from . import thin
from .kinds import Floats1, Floats2, Floats3, Ints2, Sums, loop
from .pooling import DEAD
from .vectors import WIDTH, add_product, full, load, store


class Pooled(NamedTuple):
    weight: Floats2  # (filters, span)
    channels: int
    size: int
    winners: Floats3
    grad: Floats3
    # Room to list each filter's live winners in one row, (filters, windows + 1): where their spans
    # start, with their count in the last column, and their gradients.
    starts: Ints2
    grads: Floats2


@loop
def pooled_backward(flat: Floats2, pooled: Pooled, grad_flat: Floats2, sums: Sums) -> None:
    for row in range(len(flat)):
        _backward_row(flat[row], pooled, row, grad_flat[row], sums)


@loop
def thin_pooled_backward(
    flat: Floats2,
    stem: thin.Thin,
    pooled: Pooled,
    scratch: Floats3,
    flat_scratch: Floats2,
    grad_flat: Floats2,
    stem_sums: Sums,
    sums: Sums,
) -> None:
    """Two views of the same scratch hold one row between the convolutions, and its gradient."""
    for row in range(len(flat)):
        thin.forward_row(flat[row], stem, scratch[0])
        _backward_row(flat_scratch[0], pooled, row, flat_scratch[1], sums)
        thin.backward_row(flat[row], stem, scratch[0], scratch[1], grad_flat[row], stem_sums)


@loop
def _backward_row(flat: Floats1, pooled: Pooled, row: int, grad_flat: Floats1, sums: Sums) -> None:
    weight, channels, size, winners, grad, starts, grads = pooled
    _, windows, filters = grad.shape
    span = weight.shape[1]
    for f in range(filters):
        count = 0
        for window in range(windows):  # Without a branch, which could not be predicted.
            winner = int(winners[row, window, f])
            starts[f, np.uintp(count)] = (window * size + winner) * channels
            grads[f, np.uintp(count)] = grad[row, window, f]
            count += winner != DEAD
        starts[f, windows] = count

    for f in range(filters):
        bias_total = np.float32(0)
        for i in range(starts[f, windows]):
            bias_total += grads[f, i]
        sums.bias[f] += bias_total
        for lane in range(0, span, WIDTH):
            total = load(sums.weight[f], lane)
            for i in range(starts[f, windows]):
                total = add_product(total, full(grads[f, i]), load(flat, starts[f, i] + lane))
            store(sums.weight[f], lane, total)

    # In a pass of its own, so that the row and its gradient do not compete for the cache.
    if len(grad_flat):
        grad_flat[:] = 0
        for f in range(filters):
            for lane in range(0, span, WIDTH):
                w = load(weight[f], lane)
                for i in range(starts[f, windows]):
                    at = starts[f, i] + lane
                    store(grad_flat, at, add_product(load(grad_flat, at), full(grads[f, i]), w))
