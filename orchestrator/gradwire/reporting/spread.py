"""A figure over seeds, and how it is written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, stdev
from typing import Self

from gradwire.results.headline import multiple


@dataclass(frozen=True)
class Spread:
    mean: float
    deviation: float | None = None  # the sample's standard deviation, which one seed lacks

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        return cls(mean(values), stdev(values) if len(values) > 1 else None)

    def is_apart_from(self, other: Self) -> bool | None:
        """Whether the two ranges of mean ± deviation do not meet, if both have one."""
        if self.deviation is None or other.deviation is None:
            return None
        return abs(self.mean - other.mean) > self.deviation + other.deviation

    def fixed(self, decimals: int, divisor: float = 1) -> str:
        text = f"{self.mean / divisor:,.{decimals}f}"
        if self.deviation is None:
            return text
        return f"{text} ± {self.deviation / divisor:,.{decimals}f}"

    def rounded(self, digits: int = 3, divisor: float = 1) -> str:
        """To so many significant digits of the mean."""
        size = float(f"{abs(self.mean) / divisor:.{digits}g}")
        return self.fixed(max(0, digits - 1 - math.floor(math.log10(size))) if size else 0, divisor)

    def scaled(self, unit: str) -> str:
        divisor, prefix = multiple(self.mean)
        return f"{self.rounded(divisor=divisor)} {prefix}{unit}".strip()
