"""Which values an axis spans, and where its ticks are."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from gradwire.results.headline import multiple, scaled


@dataclass(frozen=True)
class Axis:
    title: str
    start: float
    end: float
    ticks: dict[float, str]
    is_logarithmic: bool = False

    @classmethod
    def linear(
        cls, title: str, values: Iterable[float], *, unit: str = "", whole: bool = False
    ) -> Self:
        """With a `unit`, the title names the multiple that the ticks count."""
        values = list(values)
        low, high = min(values), max(values)
        if high - low <= 1e-6 * abs(high):
            low, high = (0, high) if high > 0 else (0, 1)
        step = _round_step((high - low) / 6, whole)
        pad = 0.04 * (high - low)
        start, end = low - pad * bool(low), high + pad
        divisor, prefix = multiple(high if unit else 1)
        decimals = max(0, -math.floor(math.log10(step / divisor) + 1e-9))
        ticks = {
            index * step: f"{index * step / divisor:.{decimals}f}"
            for index in range(math.ceil(start / step), math.floor(end / step) + 1)
        }
        return cls(f"{title} ({prefix}{unit})" if unit else title, start, end, ticks)

    @classmethod
    def of_amounts(cls, title: str, values: Iterable[float], unit: str) -> Self:
        """From zero, or logarithmic where the least amount would be lost beside the greatest."""
        amounts = [value for value in values if value > 0] or [1]
        if max(amounts) < 20 * min(amounts):
            return cls.linear(title, [0, *amounts], unit=unit)
        first, last = math.floor(math.log10(min(amounts))), math.ceil(math.log10(max(amounts)))
        ticks = {10.0**power: scaled(10.0**power, unit) for power in range(first, last + 1)}
        return cls(f"{title} (log scale)", 10.0**first, 10.0**last, ticks, is_logarithmic=True)

    @classmethod
    def of_names(cls, names: Sequence[str], title: str = "") -> Self:
        """Name i is at i, and on a vertical axis the first is at the top."""
        return cls(title, len(names) - 0.5, -0.5, dict(enumerate(names)))

    def share(self, value: float) -> float:
        """How far along the axis a value lies. One beyond an end is held at that end."""
        if self.is_logarithmic:
            share = math.log(max(value, self.start) / self.start, self.end / self.start)
        else:
            share = (value - self.start) / (self.end - self.start)
        return min(max(share, 0), 1)


def stride(spacing: float, needed: float) -> int:
    """Of labels that are `spacing` apart and need more, every how manieth to keep."""
    return int(_round_step(needed / spacing, whole=True))


def _round_step(least: float, whole: bool) -> float:
    if whole and least <= 1:
        return 1
    magnitude = 10.0 ** math.floor(math.log10(least))
    return next(digit * magnitude for digit in (1, 2, 5, 10) if digit * magnitude >= least * 0.999)
