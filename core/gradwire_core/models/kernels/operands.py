"""A Conv1d's parameters and gradients, laid out as the tuples that the loops take."""

import torch
from torch import Tensor

Operands = tuple[Tensor | int, ...]
WeightAndBias = tuple[Tensor, Tensor]


def thin(weight: Tensor, bias: Tensor, relu: bool) -> Operands:
    """The fields of `native.thin.Thin`."""
    taps = weight.transpose(0, 2).contiguous().flatten(0, 1)
    return taps, bias.contiguous(), weight.shape[1], relu


def pooled(weight: Tensor, size: int, winners: Tensor, grad: Tensor) -> Operands:
    """The fields of `native.sparse.Pooled`."""
    filters, channels, _ = weight.shape
    spans = weight.transpose(1, 2).contiguous().flatten(1)
    grads = grad.new_empty(filters, grad.shape[1] + 1)
    starts = torch.empty_like(grads, dtype=torch.int32)
    return spans, channels, size, winners, grad.contiguous(), starts, grads


def thin_sums(weight: Tensor) -> tuple[WeightAndBias, WeightAndBias]:
    """Zero gradients, in the parameters' shapes and as the same memory in the loops' shapes."""
    filters, channels, width = weight.shape
    taps, bias = weight.new_zeros(width, channels, filters), weight.new_zeros(filters)
    return (taps.transpose(0, 2), bias), (taps.flatten(0, 1), bias)


def pooled_sums(weight: Tensor) -> tuple[WeightAndBias, WeightAndBias]:
    """As `thin_sums`."""
    filters, channels, width = weight.shape
    spans, bias = weight.new_zeros(filters, width, channels), weight.new_zeros(filters)
    return (spans.transpose(1, 2), bias), (spans.flatten(1), bias)
