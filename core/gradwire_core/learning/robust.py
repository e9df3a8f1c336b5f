"""Rules that make one update of several, some of which may be false.

Each takes a matrix with an update in every row. None reads what a node says of itself, such as its
rows or its model's age, so there is nothing to overstate.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from gradwire_core import catalog
from gradwire_core.experiment import Experiment
from gradwire_core.tensors import Tensors

Rule = Callable[[Tensor, Experiment], Tensor]


def median(updates: Tensor, experiment: Experiment) -> Tensor:
    """Of each coordinate (Yin et al., 2018)."""
    return _mean_without_extremes(updates, (len(updates) - 1) // 2)


def trimmed_mean(updates: Tensor, experiment: Experiment) -> Tensor:
    """Of each coordinate, without its f largest and f smallest values (Yin et al., 2018)."""
    return _mean_without_extremes(updates, experiment.tolerated)


def krum(updates: Tensor, experiment: Experiment) -> Tensor:
    """The update that is closest to its n - f - 2 nearest (Blanchard et al., 2017)."""
    return updates[_by_krum_score(updates, experiment.tolerated)[0]]


def multi_krum(updates: Tensor, experiment: Experiment) -> Tensor:
    """The mean of the n - f best by Krum's score."""
    best = _by_krum_score(updates, experiment.tolerated)[: len(updates) - experiment.tolerated]
    return updates[best.sort().values].mean(0)


def clip(updates: Tensor, experiment: Experiment) -> Tensor:
    """The mean, once none is longer than a bound (Sun et al., 2019), by default the median length.

    Of an even number that is the lower median, so of a pair it is the shorter.
    """
    lengths = updates.double().norm(dim=1, keepdim=True)
    bound = experiment.aggregation.clip or lengths.median()
    factors = torch.where(lengths > bound, bound / lengths, 1)
    return (updates * factors.to(updates.dtype)).mean(0)


def combine(models: Sequence[Tensors], start: Tensors, experiment: Experiment) -> Tensors:
    """By the experiment's rule, where an update is how far a model is from `start`."""
    assert experiment.rule
    rule: Rule = catalog.load(catalog.RULES, experiment.rule)
    floats = {name: tensor for name, tensor in start.items() if tensor.is_floating_point()}

    def flat(model: Tensors) -> Tensor:
        return torch.cat([model[name].cpu().flatten() for name in floats])

    origin = flat(start)
    moved = origin + rule(torch.stack([flat(model) - origin for model in models]), experiment)
    pieces = zip(
        floats.items(), torch.split(moved, [t.numel() for t in floats.values()]), strict=True
    )
    combined = {name: piece.view(like.shape).to(like, copy=True) for (name, like), piece in pieces}
    for name in start.keys() - floats.keys():  # counters
        combined[name] = (
            torch.stack([m[name].to(start[name].device) for m in models]).median(0).values
        )
    return combined


def _mean_without_extremes(updates: Tensor, each_side: int) -> Tensor:
    ordered = np.sort(updates.numpy(), axis=0)  # several times as fast as torch's
    return torch.from_numpy(ordered[each_side : len(ordered) - each_side]).mean(0)


def _by_krum_score(updates: Tensor, tolerated: int) -> Tensor:
    precise = updates.double()
    products = precise @ precise.T
    squared_distances = products.diag()[:, None] + products.diag() - 2 * products
    nearest = squared_distances.fill_diagonal_(torch.inf).sort().values
    return nearest[:, : len(updates) - tolerated - 2].sum(1).argsort(stable=True)
