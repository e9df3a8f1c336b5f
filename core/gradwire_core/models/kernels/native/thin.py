"""A convolution with a short span."""

from typing import NamedTuple

import numpy as np

from .kinds import Floats1, Floats2, Floats3, Sums, loop
from .vectors import WIDTH, add, add_product, full, load, store, sum_lanes, where_positive


class Thin(NamedTuple):
    weight: Floats2  # (span, filters)
    bias: Floats1
    channels: int
    relu: bool


@loop
def thin_forward(flat: Floats2, thin: Thin, out: Floats3) -> None:
    for row in range(len(flat)):
        forward_row(flat[row], thin, out[row])


@loop
def thin_backward(
    flat: Floats2, thin: Thin, grad: Floats3, scratch: Floats2, grad_flat: Floats2, sums: Sums
) -> None:
    """`scratch` has the shape of a row of `grad`."""
    for row in range(len(flat)):
        forward_row(flat[row], thin, scratch)
        backward_row(flat[row], thin, scratch, grad[row], grad_flat[row], sums)


@loop
def forward_row(flat: Floats1, thin: Thin, out: Floats2) -> None:
    weight, bias, channels, relu = thin
    positions, filters = out.shape
    for position in range(positions):
        for lane in range(0, filters, WIDTH):
            y = load(bias, lane)
            for tap in range(len(weight)):
                x = full(flat[np.uintp(position * channels + tap)])
                y = add_product(y, x, load(weight[tap], lane))
            store(out[position], lane, where_positive(y, y, full(0)) if relu else y)


@loop
def backward_row(
    flat: Floats1, thin: Thin, out: Floats2, grad: Floats2, grad_flat: Floats1, sums: Sums
) -> None:
    """This overwrites `out`, which `forward_row` filled, with the gradient before the ReLU."""
    weight, _, channels, relu = thin
    positions, filters = grad.shape
    for lane in range(0, filters, WIDTH):
        total = full(0)
        for position in range(positions):
            g = load(grad[position], lane)
            if relu:
                g = where_positive(load(out[position], lane), g, full(0))
            store(out[position], lane, g)
            total = add(total, g)
        store(sums.bias, lane, add(load(sums.bias, lane), total))
        for tap in range(len(weight)):
            total = full(0)
            for position in range(positions):
                x = full(flat[np.uintp(position * channels + tap)])
                total = add_product(total, x, load(out[position], lane))
            store(sums.weight[tap], lane, add(load(sums.weight[tap], lane), total))

    width = len(weight) // channels
    for at in range(len(grad_flat) // channels):
        for channel in range(channels):
            total = full(0)
            for lane in range(0, filters, WIDTH):
                for position in range(max(at - width + 1, 0), min(at + 1, positions)):
                    w = load(weight[np.uintp((at - position) * channels + channel)], lane)
                    total = add_product(total, w, load(out[np.uintp(position)], lane))
            grad_flat[at * channels + channel] = sum_lanes(total)
