"""A Conv1d's parameters and gradients, laid out as the loops take them."""

from torch import Tensor

from gradwire_core.compiler import array
from gradwire_core.models.kernels.loops import Pooled, Sums, Thin

WeightAndBias = tuple[Tensor, Tensor]


def thin(weight: Tensor, bias: Tensor, relu: bool) -> Thin:
    taps = weight.transpose(0, 2).contiguous().flatten(0, 1)
    return Thin(array(taps), array(bias.contiguous()), weight.shape[1], relu)


def pooled(weight: Tensor, size: int, winners: Tensor, grad: Tensor) -> Pooled:
    spans = weight.transpose(1, 2).contiguous().flatten(1)
    return Pooled(array(spans), weight.shape[1], size, array(winners), array(grad.contiguous()))


def thin_sums(weight: Tensor) -> tuple[WeightAndBias, Sums]:
    """Zero gradients, in the parameters' shapes and as the same memory in the loops' shapes."""
    filters, channels, width = weight.shape
    taps, bias = weight.new_zeros(width, channels, filters), weight.new_zeros(filters)
    return (taps.transpose(0, 2), bias), Sums(array(taps.flatten(0, 1)), array(bias))


def pooled_sums(weight: Tensor) -> tuple[WeightAndBias, Sums]:
    """As `thin_sums`."""
    filters, channels, width = weight.shape
    spans, bias = weight.new_zeros(filters, width, channels), weight.new_zeros(filters)
    return (spans.transpose(1, 2), bias), Sums(array(spans.flatten(1)), array(bias))
