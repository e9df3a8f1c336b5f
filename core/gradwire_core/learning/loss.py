"""One logit means binary cross-entropy; several mean softmax."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

Objective = Callable[[Tensor, Tensor], Tensor]  # (the layers' output, labels) -> loss

EXPONENTS = {"sqrt": 0.5, "balanced": 1}


def mean_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return _loss(logits, labels, "mean")


def class_weights(counts: NDArray[np.int64], kind: str) -> list[float]:
    """Inversely to a power of each class's rows, so that the mean row weighs 1. Empty for none."""
    if kind not in EXPONENTS:
        return []
    weights = np.maximum(counts, 1.0) ** -EXPONENTS[kind]
    return [*map(float, weights * counts.sum() / (weights @ counts))]


def weighted_loss(weights: Sequence[float]) -> Objective:
    return partial(_weighted_mean_loss, torch.tensor(weights)) if weights else mean_loss


def predicted_classes(logits: Tensor) -> Tensor:
    return (logits[:, 0] > 0).long() if logits.shape[1] == 1 else logits.argmax(1)


def _weighted_mean_loss(weights: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
    """Not divided by the batch's own weights, which would cancel them on a node with one class."""
    return (_loss(logits, labels, "none") * weights.to(logits.device)[labels]).mean()


def _loss(logits: Tensor, labels: Tensor, reduction: str) -> Tensor:
    if logits.shape[1] == 1:
        targets = labels.to(logits.dtype)
        return functional.binary_cross_entropy_with_logits(
            logits[:, 0], targets, reduction=reduction
        )
    return functional.cross_entropy(logits, labels, reduction=reduction)
