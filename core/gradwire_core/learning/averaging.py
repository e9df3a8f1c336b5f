"""The one weighted mean behind aggregation, mixing and merging."""

from collections.abc import Sequence
from functools import reduce

import torch

from gradwire_core.tensors import Tensors


def weighted_mean(models: Sequence[Tensors], weights: Sequence[float]) -> Tensors:
    """Sums in the order given. Integer buffers, such as step counters, take the largest value."""
    total = sum(weights)
    mean: Tensors = {}
    for name, first in models[0].items():
        others = [model[name].to(first.device) for model in models[1:]]
        if first.is_floating_point():
            mean[name] = first * (weights[0] / total)
            for tensor, weight in zip(others, weights[1:], strict=True):
                mean[name].add_(tensor, alpha=weight / total)
        else:
            mean[name] = reduce(torch.maximum, others, first.clone())
    return mean
