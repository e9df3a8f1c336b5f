"""Validation scores as training went on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gradwire.reporting import measures
from gradwire.reporting.blocks import Figure
from gradwire.reporting.drawing.axes import Axis
from gradwire.reporting.drawing.marks import Point
from gradwire.reporting.drawing.plot import Plot
from gradwire.reporting.drawing.styles import add_key
from gradwire.reporting.study import Group, Scenario

_TITLES = {"accuracy": "accuracy", "macro_f1": "macro F1", "loss": "loss"}

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Curve:
    x: Numbers
    mean: Numbers
    lower: Numbers
    upper: Numbers

    def points(self, y: Numbers) -> list[Point]:
        return list(zip(self.x.tolist(), y.tolist(), strict=True))


def convergence(scenario: Scenario) -> list[Figure | None]:
    wire = measures.wire_bytes(scenario.groups)
    by_round = [_figure(scenario, score, "round") for score in _TITLES]
    return [*by_round, *(_figure(scenario, "accuracy", spent) for spent in (wire, "seconds"))]


def curve(group: Group, score: str, against: str) -> Curve | None:
    """The mean of the completed seeds, as far as all of them ran, or else one unfinished run."""
    runs = group.completed or [group.example]
    length = min(run.rounds_done for run in runs)
    x, y = (np.array([run.rounds[name][:length] for run in runs]) for name in (against, score))
    if against != "round":
        x = x.cumsum(axis=1)
    shown = (np.isfinite(y) & (x > 0)).all(axis=0)
    if not shown.any():
        return None
    x, y = x[:, shown], y[:, shown]
    mean, deviation = y.mean(axis=0), y.std(axis=0, ddof=int(len(runs) > 1))
    ceiling = np.inf if score == "loss" else 1
    return Curve(
        x.mean(axis=0), mean, (mean - deviation).clip(0), (mean + deviation).clip(0, ceiling)
    )


def _figure(scenario: Scenario, score: str, against: str) -> Figure | None:
    curves = {group: one for group in scenario.groups if (one := curve(group, score, against))}
    if not curves:
        return None
    reach = [y for one in curves.values() for y in (one.lower.min(), one.upper.max())]
    title = f"validation {_TITLES[score]}"
    plot = Plot(_x_axis(against, list(curves.values())), Axis.linear(title, reach))
    banded = {group: one for group, one in curves.items() if len(group.completed) > 1}
    for group, one in banded.items():
        plot.band(one.points(one.lower), one.points(one.upper), group.style.colour)
    for place, (group, one) in enumerate(curves.items()):
        plot.curve(one.points(one.mean), group.style, phase=(place + 0.5) / len(curves))
    add_key(plot, {g.name + f" ({g.example.status})" * (not g.completed): g.style for g in curves})

    by = against.rpartition("_")[2]
    caption = f"Validation {_TITLES[score]} by {by}."
    if banded:
        caption += " Mean ± standard deviation over seeds"
        stops_early = any(len({run.rounds_done for run in g.completed}) > 1 for g in banded)
        caption += ", as far as all of them ran." if stops_early else "."
    return Figure(f"{score} by {by}", caption, plot)


def _x_axis(against: str, curves: list[Curve]) -> Axis:
    ends = [one.x[-1] for one in curves]
    if against == "round":
        return Axis.linear("round", [0, *ends], whole=True)
    if against == "seconds":
        return Axis.linear("seconds of training", [0, *ends])
    title = measures.BYTES[against].title
    if max(ends) < 10 * min(ends):
        return Axis.linear(title, [0, *ends], unit="B")
    return Axis.of_amounts(title, [*ends, *(one.x[0] for one in curves)], "B")
