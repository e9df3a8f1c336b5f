"""From a design to its runs, each with a folder that is named after its place in the grid."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from math import prod

from gradwire.campaigns.axes import MAX_POINTS, Level, spelling
from gradwire.campaigns.design import Design, Selection
from gradwire.settings.layers import Layers
from gradwire.settings.relevance import departures, why_idle
from gradwire.words import listed
from gradwire_core.data.prepare import check_settings
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment

LONGEST_NAME = 120


@dataclass(frozen=True)
class Point:
    """One combination of levels. Points that differ only in idle settings share their run."""

    levels: Mapping[str, Level]
    folder: str
    experiment: Experiment
    ignored: list[str]  # the axes on which it asks for something that has no effect

    @property
    def values(self) -> dict[str, str]:
        return {
            name: level.text
            for name, level in self.levels.items()
            if name not in ("framework", "seed")
        }

    @property
    def cell(self) -> tuple[str, ...]:
        """What it has in common with its other seeds."""
        return (*self.values.values(), self.experiment.framework)


def expand(design: Design) -> list[Point]:
    """Seed by seed, so that an unfinished campaign already holds a whole table."""
    axes = {name: design.axes[name] for name in sorted(design.axes, key=lambda n: n != "seed")}
    if (size := prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(
            f"the grid has {size:,} points, and the limit is {MAX_POINTS:,}: divide it"
        )
    points = []
    for chosen in product(*(axis.values() for axis in axes.values())):
        levels = dict(zip(axes, chosen, strict=True))
        if not any(selects(exclusion, levels) for exclusion in design.exclusions):
            points.append(_point(design.layers, levels))
    if not points:
        raise InputError("`exclude` leaves no run of the grid")
    return points


def selects(selection: Selection, levels: Mapping[str, Level]) -> bool:
    return all(spelling(levels[name].text) in chosen for name, chosen in selection.items())


def on_ignored(points: Sequence[Point]) -> list[str]:
    """Or a table would credit a setting with a result that it had no part in."""
    where: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for point in points:
        for axis in point.ignored:
            where[axis, point.experiment.framework][point.levels[axis].text] = None
    frameworks: dict[str, list[str]] = defaultdict(list)
    for (axis, framework), values in where.items():
        frameworks[f"{axis} ({listed(values)})"].append(framework)
    return [
        f"{choice} has no effect in {listed(names)}, whose rows show the result without it."
        for choice, names in frameworks.items()
    ]


@contextmanager
def blaming(levels: Mapping[str, Level]) -> Iterator[None]:
    """Says which point of a grid was refused. A comparison's framework needs no saying."""
    try:
        yield
    except InputError as error:
        if levels.keys() == {"framework"}:
            raise
        point = " ".join(f"{name}={level.text}" for name, level in levels.items())
        raise InputError(f"{error} (in the run with {point})") from None


def _point(layers: Layers, levels: dict[str, Level]) -> Point:
    with blaming(levels):
        experiment = _experiment(layers, levels)
    asked = departures(experiment)
    ignored = [
        n for n, one in levels.items() if asked & {*one.settings} and _is_idle(one, experiment)
    ]
    counting = dict(levels)
    # Twice, because leaving one out can make another idle. A plug-in may read any setting.
    for name in [] if experiment.plugins() else [*levels, *levels]:
        if name in counting and _is_idle(counting[name], experiment):
            others = {other: level for other, level in counting.items() if other != name}
            with suppress(InputError):  # idle, but another setting needs it
                simpler = _experiment(layers, others)
                if _is_idle(counting[name], simpler):  # as is the base's value in its place
                    experiment, counting = simpler, others
    return Point(levels, _folder(experiment, counting), experiment, ignored)


def _experiment(layers: Layers, levels: Mapping[str, Level]) -> Experiment:
    varied = {name: value for level in levels.values() for name, value in level.settings.items()}
    experiment = layers.overridden(varied).with_nodes_from_data().experiment()
    check_settings(experiment.data)
    return experiment


def _is_idle(level: Level, experiment: Experiment) -> bool:
    return bool(level.settings) and all(why_idle(name, experiment) for name in level.settings)


def _folder(experiment: Experiment, levels: Mapping[str, Level]) -> str:
    """The same whatever else the grid holds, so that a grid can grow."""
    names = sorted(levels.keys() - {"framework"}, key=lambda name: (name == "seed", name))
    parts = [f"{name}-{levels[name].text}" for name in names]
    plain = [re.sub(r"[^A-Za-z0-9._]+", "-", part).strip("-.") for part in parts]
    name = "_".join([experiment.framework, *plain])
    if plain == parts and len(name) <= LONGEST_NAME:
        return name
    # What was left out may be all that tells two runs apart.
    return f"{name[:LONGEST_NAME]}_{hashlib.sha256(ascii(parts).encode()).hexdigest()[:8]}"
