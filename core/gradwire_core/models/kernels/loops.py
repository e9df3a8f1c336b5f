"""What torch does badly. The loops share one file because numba's cache watches only their own.

Activations are (rows, positions, channels), so the inputs under a filter are one run of memory: its
span. `flat` has positions and channels merged. A `grad_flat` with empty rows is not wanted.
"""

from typing import NamedTuple

import numpy as np

from gradwire_core.compiler import Floats1, Floats2, Floats3, helper, loop, reduction

DEAD = np.float32(-1)  # in place of a winner's offset, where the ReLU lets no gradient through
ZERO = np.float32(0)


class Thin(NamedTuple):
    """A convolution with a short span."""

    weight: Floats2  # (span, filters)
    bias: Floats1
    channels: int
    relu: bool


class Pooled(NamedTuple):
    """A convolution, and what the pool after it found and got back."""

    weight: Floats2  # (filters, span)
    channels: int
    size: int
    winners: Floats3
    grad: Floats3


class Sums(NamedTuple):
    """A convolution's gradients so far."""

    weight: Floats2
    bias: Floats1


@reduction
def _dot(a: Floats2, i: int, b: Floats2, j: int) -> np.float32:
    total = ZERO
    for k in range(a.shape[1]):
        total += a[i, k] * b[j, k]
    return total


@helper
def _thin_row(flat: Floats1, thin: Thin, out: Floats2) -> None:
    weight, bias, channels, relu = thin
    positions, filters = out.shape
    for position in range(positions):
        x = flat[position * channels]
        for f in range(filters):
            out[position, f] = bias[f] + x * weight[0, f]
        for tap in range(1, len(weight)):
            x = flat[position * channels + tap]
            for f in range(filters):
                out[position, f] += x * weight[tap, f]
        for f in range(filters if relu else 0):
            out[position, f] = ZERO if out[position, f] <= 0 else out[position, f]


@helper
def _thin_row_backward(
    flat: Floats1, thin: Thin, out: Floats2, grad: Floats2, grad_flat: Floats1, sums: Sums
) -> None:
    """Overwrites `out`, which `_thin_row` filled, with the gradient before the ReLU."""
    weight, _, channels, relu = thin
    grad_weight, grad_bias = sums
    positions, filters = out.shape
    grad_flat[:] = 0
    masked, arriving = out.ravel(), grad.ravel()
    for i in range(len(masked)):
        g = arriving[i]
        masked[i] = ZERO if relu & (masked[i] <= 0) else g
    for position in range(positions):
        for f in range(filters):
            grad_bias[f] += out[position, f]
        for tap in range(len(weight)):
            x = flat[position * channels + tap]
            for f in range(filters):
                grad_weight[tap, f] += x * out[position, f]
        for tap in range(len(weight) if len(grad_flat) else 0):
            grad_flat[position * channels + tap] += _dot(weight, tap, out, position)


@helper
def _pooled_row_backward(
    flat: Floats1, pooled: Pooled, row: int, grad_flat: Floats1, sums: Sums
) -> None:
    """Only a window's winner has a gradient: each costs one span, and the rest cost nothing."""
    weight, channels, size, winners, grad = pooled
    grad_weight, grad_bias = sums
    filters, span = weight.shape
    grad_flat[:] = 0
    for f in range(filters):
        for window in range(grad.shape[1]):
            winner, g = winners[row, window, f], grad[row, window, f]
            if winner != DEAD:
                # Unsigned, or numba would test every index for wrapping around.
                start = np.uintp((window * size + int(winner)) * channels)
                grad_bias[f] += g
                for i in range(span):
                    grad_weight[f, i] += g * flat[start + np.uintp(i)]
                for i in range(span if len(grad_flat) else 0):
                    grad_flat[start + np.uintp(i)] += g * weight[f, i]


@loop
def thin_forward(flat: Floats2, thin: Thin, out: Floats3) -> None:
    for row in range(len(flat)):
        _thin_row(flat[row], thin, out[row])


@loop
def thin_backward(
    flat: Floats2, thin: Thin, grad: Floats3, scratch: Floats2, grad_flat: Floats2, sums: Sums
) -> None:
    for row in range(len(flat)):
        _thin_row(flat[row], thin, scratch)
        _thin_row_backward(flat[row], thin, scratch, grad[row], grad_flat[row], sums)


@loop
def pooled_backward(flat: Floats2, pooled: Pooled, grad_flat: Floats2, sums: Sums) -> None:
    cached = np.empty_like(flat[0])
    for row in range(len(flat)):
        for i in range(len(cached)):  # memory delivers a row faster in order than span by span
            cached[i] = flat[row, i]
        _pooled_row_backward(cached, pooled, row, grad_flat[row], sums)


@loop
def thin_pooled_backward(
    flat: Floats2,
    stem: Thin,
    pooled: Pooled,
    scratch: Floats3,
    grad_flat: Floats2,
    stem_sums: Sums,
    sums: Sums,
) -> None:
    """`scratch` holds one row between the two convolutions, and its gradient."""
    between, grad = scratch[0], scratch[1]
    for row in range(len(flat)):
        _thin_row(flat[row], stem, between)
        _pooled_row_backward(between.ravel(), pooled, row, grad.ravel(), sums)
        _thin_row_backward(flat[row], stem, between, grad, grad_flat[row], stem_sums)


@loop
def pool(x: Floats3, size: int, relu: bool, out: Floats3, winners: Floats3) -> None:
    """Each window's maximum and its offset. As in torch, NaN wins and a tie goes to the first."""
    rows, windows, channels = out.shape
    for row in range(rows):
        for window in range(windows):
            best, winner = out[row, window], winners[row, window]
            # A ReLU acts as one more candidate, a zero that comes first.
            best[:], winner[:] = (ZERO, DEAD) if relu else (np.float32(-np.inf), ZERO)
            for offset in range(size):
                for c in range(channels):
                    new = x[row, window * size + offset, c]
                    wins = (new > best[c]) | np.isnan(new)
                    best[c], winner[c] = (new, np.float32(offset)) if wins else (best[c], winner[c])


@loop
def to_tiles(x: Floats3, tiles: Floats3) -> None:
    """The input transform of Winograd's F(2, 3). A pair of positions becomes 4 * channels."""
    n, last = x.shape[2], x.shape[1] - 1
    for row in range(len(x)):
        for pair in range(tiles.shape[1]):
            at, tile = 2 * pair, tiles[row, pair]
            # An odd position at the end has a partner that nobody reads.
            a, b, c, d = x[row, at], x[row, at + 1], x[row, at + 2], x[row, min(at + 3, last)]
            p, q, r, s = tile[:n], tile[n : 2 * n], tile[2 * n : 3 * n], tile[3 * n :]
            for i in range(n):
                p[i], q[i], r[i], s[i] = a[i] - c[i], b[i] + c[i], c[i] - b[i], b[i] - d[i]


@loop
def from_tiles(tiles: Floats3, bias: Floats1, y: Floats3) -> None:
    """Its output transform."""
    n = len(bias)
    for row in range(len(y)):
        for pair in range(tiles.shape[1]):
            tile, even, odd = tiles[row, pair], y[row, 2 * pair], y[row, 2 * pair + 1]
            p, q, r, s = tile[:n], tile[n : 2 * n], tile[2 * n : 3 * n], tile[3 * n :]
            for i in range(n):
                even[i], odd[i] = q[i] + bias[i] + r[i] + p[i], q[i] + bias[i] - r[i] - s[i]
