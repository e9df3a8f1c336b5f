"""Every score follows from confusion counts and a loss sum, which add up across rows and sites."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

Figures = dict[str, float | None]


@dataclass(frozen=True)
class Score:
    confusion: NDArray[np.int64]  # a row for each true class, a column for each answer
    loss_sum: float = 0.0

    @classmethod
    def of(
        cls,
        labels: NDArray[np.int64],
        answers: NDArray[np.int64],
        classes: int,
        loss_sum: float = 0,
    ) -> "Score":
        counts = np.bincount(labels * classes + answers, minlength=classes * classes)
        return cls(counts.reshape(classes, classes), loss_sum)

    def __add__(self, other: "Score") -> "Score":
        return Score(self.confusion + other.confusion, self.loss_sum + other.loss_sum)

    @property
    def loss(self) -> float:
        return self.loss_sum / int(self.confusion.sum())

    def per_class(self) -> dict[str, NDArray[np.float64]]:
        """A ratio with nothing to divide by is 0."""
        right = self.confusion.diagonal()
        answered, present = self.confusion.sum(0), self.confusion.sum(1)
        return {
            "precision": right / np.maximum(answered, 1),
            "recall": right / np.maximum(present, 1),
            "f1": 2 * right / np.maximum(answered + present, 1),
        }

    def figures(self, benign: int | None) -> Figures:
        occurring = self.confusion.sum(0) + self.confusion.sum(1) > 0
        return {
            "loss": self.loss,
            "accuracy": float(self.confusion.trace() / self.confusion.sum()),
            **{f"macro_{name}": float(v[occurring].mean()) for name, v in self.per_class().items()},
            "detection_rate": self._alarm_rate(benign, among_benign=False),
            "false_alarm_rate": self._alarm_rate(benign, among_benign=True),
        }

    def _alarm_rate(self, benign: int | None, *, among_benign: bool) -> float | None:
        """An alarm is any answer but the benign class, whether or not it names the right attack."""
        if benign is None:
            return None
        rows = self.confusion[(np.arange(len(self.confusion)) == benign) == among_benign]
        return float(1 - rows[:, benign].sum() / rows.sum()) if rows.any() else None


def mean_figures(scores: Sequence[Score], benign: int | None) -> Figures:
    """Over several nodes' models, scored on the same rows."""
    each = [score.figures(benign) for score in scores]
    defined = {name: [v for one in each if (v := one[name]) is not None] for name in each[0]}
    return {name: fmean(values) if values else None for name, values in defined.items()}
