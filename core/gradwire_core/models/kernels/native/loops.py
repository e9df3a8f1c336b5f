"""What torch does badly.

Activations are channels-last, (rows, positions, channels), so the inputs under a filter are one
run of memory, its `span`. Where a row's positions and channels are merged, the name says `flat`.
An empty array stands for a result that nobody wants. Nothing here checks bounds.
"""

from typing import Any, NewType

import numba
import numpy as np
from numpy.typing import NDArray

from .vectors import (
    WIDTH,
    add,
    add_product,
    full,
    load,
    store,
    sum_lanes,
    where_beats,
    where_positive,
)

__all__ = ["pool", "pooled_backward", "thin_backward", "thin_forward", "unpool"]

Floats1 = NewType("Floats1", NDArray[np.float32])
Floats2 = NewType("Floats2", NDArray[np.float32])
Floats3 = NewType("Floats3", NDArray[np.float32])
NUMBA_TYPES = {
    int: numba.int64,
    bool: numba.int64,
    Floats1: numba.float32[::1],
    Floats2: numba.float32[:, ::1],
    Floats3: numba.float32[:, :, ::1],
}
DEAD = -1  # In place of a winner's offset, where the ReLU lets no gradient through.


def _convolve(flat: Any, start: int, weight: Any, lane: int, total: Any) -> Any:
    for tap in range(len(weight)):
        total = add_product(total, full(flat[np.uintp(start + tap)]), load(weight[tap], lane))
    return total


convolve: Any = numba.njit(inline="always")(_convolve)


def thin_forward(
    flat: Floats2, channels: int, weight: Floats2, bias: Floats1, relu: bool, out: Floats3
) -> None:
    """A convolution with `weight` as (span, filters), at as many positions as `out` has."""
    rows, positions, filters = out.shape
    for row in range(rows):
        for position in range(positions):
            for lane in range(0, filters, WIDTH):
                y = convolve(flat[row], position * channels, weight, lane, load(bias, lane))
                store(out[row, position], lane, where_positive(y, y, full(0)) if relu else y)


def thin_backward(
    flat: Floats2,
    channels: int,
    weight: Floats2,
    bias: Floats1,
    relu: bool,
    grad: Floats3,
    scratch: Floats2,
    grad_flat: Floats2,
    grad_weight: Floats2,
    grad_bias: Floats1,
) -> None:
    """Set the gradient of `thin_forward`'s input, and add to its parameters'.

    `scratch` has the shape of one row of `grad`.
    """
    rows, positions, filters = grad.shape
    for row in range(rows):
        if grad_flat.size:
            grad_flat[row] = 0
        for lane in range(0, filters, WIDTH):
            total = full(0)
            for position in range(positions):
                g = load(grad[row, position], lane)
                if relu:
                    y = convolve(flat[row], position * channels, weight, lane, load(bias, lane))
                    g = where_positive(y, g, full(0))
                store(scratch[position], lane, g)
                total = add(total, g)
            store(grad_bias, lane, add(load(grad_bias, lane), total))
            for tap in range(len(weight)):
                total, w = full(0), load(weight[tap], lane)
                for position in range(positions):
                    g, at = load(scratch[position], lane), np.uintp(position * channels + tap)
                    total = add_product(total, full(flat[row, at]), g)
                    if grad_flat.size:
                        grad_flat[row, at] += sum_lanes(add_product(full(0), w, g))
                store(grad_weight[tap], lane, add(load(grad_weight[tap], lane), total))


def pool(x: Floats3, size: int, relu: bool, out: Floats3, winners: Floats3) -> None:
    """Each window's maximum, and its offset in the window."""
    rows, windows, channels = out.shape
    for row in range(rows):
        for window in range(windows):
            for lane in range(0, channels, WIDTH):
                best, winner = load(x[row, window * size], lane), full(0)
                for offset in range(1, size):
                    new = load(x[row, window * size + offset], lane)
                    winner = where_beats(new, best, full(offset), winner)
                    best = where_beats(new, best, new, best)
                if relu:
                    winner = where_positive(best, winner, full(DEAD))
                    best = where_positive(best, best, full(0))
                store(out[row, window], lane, best)
                store(winners[row, window], lane, winner)


def unpool(grad: Floats3, winners: Floats3, size: int, grad_x: Floats3) -> None:
    """Hand each window's gradient to its winner, and zero to every other position."""
    rows, windows, channels = grad.shape
    for row in range(rows):
        grad_x[row] = 0
        for window in range(windows):
            for channel in range(channels):
                winner = int(winners[row, window, channel])
                grad_x[row, window * size + winner, channel] = grad[row, window, channel]


def pooled_backward(
    flat: Floats2,
    channels: int,
    weight: Floats2,
    size: int,
    winners: Floats3,
    grad: Floats3,
    grad_flat: Floats2,
    grad_weight: Floats2,
    grad_bias: Floats1,
) -> None:
    """Backward through a pool and the convolution before it, by way of the winners alone.

    `weight` is (filters, span). This sets the input's gradient, and adds to the parameters'.
    """
    rows, windows, filters = grad.shape
    span = weight.shape[1]
    for row in range(rows):
        if grad_flat.size:
            grad_flat[row] = 0
        for f in range(filters):
            for window in range(windows):
                winner = int(winners[row, window, f])
                if winner == DEAD:
                    continue
                start, g = (window * size + winner) * channels, full(grad[row, window, f])
                grad_bias[f] += grad[row, window, f]
                for lane in range(0, span, WIDTH):
                    x = load(flat[row, start : start + span], lane)
                    store(grad_weight[f], lane, add_product(load(grad_weight[f], lane), g, x))
                    if grad_flat.size:
                        under = grad_flat[row, start : start + span]
                        store(under, lane, add_product(load(under, lane), g, load(weight[f], lane)))
