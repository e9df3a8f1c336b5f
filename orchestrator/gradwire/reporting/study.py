"""A folder's runs, arranged so that only like is averaged with like, and compared with like."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from gradwire.reporting import palette
from gradwire.reporting.drawing.styles import Style
from gradwire.reporting.plans import Plan, Published, Values, read_plan
from gradwire.reporting.records import COMPLETED, Record
from gradwire_core.frameworks import Framework

FRAMEWORK = "framework"
_DATA_HASH = "data.sha256"
# Frameworks may train in their own ways, but must be tested on the same rows.
_DECIDE_THE_TEST = {_DATA_HASH} | {
    f"data.{name}" for name in ("rows", "label", "task", "benign", "sample", "test")
}

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that have started, and differ in nothing but the seed."""

    name: str
    style: Style
    values: Values
    runs: list[Record]
    published: list[Published]  # the most particular first

    @cached_property
    def completed(self) -> list[Record]:
        return [run for run in self.runs if run.status == COMPLETED]

    @property
    def example(self) -> Record:
        """Stands for the group wherever a mean would make no sense."""
        return (self.completed or self.runs)[0]

    @property
    def parts(self) -> Framework:
        return self.runs[0].parts

    def quoted(self, figure: str) -> str | None:
        return next(filter(None, (getattr(one, figure) for one in self.published)), None)


@dataclass(frozen=True, eq=False)
class Scenario:
    """One point of the grid: the groups that are set against each other."""

    values: Values
    groups: list[Group]

    @property
    def title(self) -> str:
        return ", ".join(f"{axis} = {value}" for axis, value in self.values.items())

    @property
    def name(self) -> str:
        return ", ".join(_short(axis, value) for axis, value in self.values.items())


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan: Plan = read_plan(folder)
        self.values = {
            Record(folder / run.folder, run.framework, run.seed): run.values
            for run in self.plan.runs
        }
        self.runs = list(self.values)
        self.started = [run for run in self.runs if run.has_started]
        self.unplanned_axes = self._find_unplanned_axes()
        for run in self.started:
            found = _conditions(run)
            self.values[run] = self.values[run] | {
                axis: found[axis] for axis in self.unplanned_axes if axis in found
            }
        named = (axis for values in self.values.values() for axis in values)
        self.axes = list(dict.fromkeys([*self.plan.axes, *named]))
        self.compared = self._choose_what_to_compare()
        self.rivals = self._style_rivals()
        self.scenarios = self._arrange()
        self.groups = [group for scenario in self.scenarios for group in scenario.groups]
        used = {axis for scenario in self.scenarios for axis in scenario.values}
        self.scenario_axes = [axis for axis in self.axes if axis in used]

    @property
    def lone_run(self) -> Record | None:
        """If the folder is a run's own."""
        return next((run for run in self.runs if run.folder == self.folder), None)

    def name_of(self, run: Record) -> str:
        return run.folder.relative_to(self.folder).as_posix()

    def _find_unplanned_axes(self) -> list[str]:
        """Settings that differ between runs which the plan would have us average or compare."""
        axes: dict[str, None] = {}
        for rivals in _heaps(self.started, lambda run: frozenset(self.values[run].items())):
            axes |= dict.fromkeys(name for name in differences(rivals) if name in _DECIDE_THE_TEST)
            for seeds in _heaps(rivals, lambda run: run.framework):
                axes |= dict.fromkeys(differences(seeds))
        return list(axes)

    def _choose_what_to_compare(self) -> str:
        """The frameworks or, where there is only one, the first axis that leaves the data alone."""
        if len({run.framework for run in self.runs}) > 1:
            return FRAMEWORK
        varied = (a for a in self.axes if len({v.get(a) for v in self.values.values()}) > 1)
        return min(varied, key=lambda axis: axis.startswith("data."), default=FRAMEWORK)

    def _rival(self, run: Record) -> str:
        value = self.values[run].get(self.compared)
        return _short(self.compared, value) if value else run.framework

    def _style_rivals(self) -> dict[str, Style]:
        if self.compared == FRAMEWORK:
            present = {run.framework for run in self.started}
            return {name: style for name, style in palette.STYLES.items() if name in present}
        styles = {self._rival(run): palette.STYLES[run.framework] for run in self.started}
        return {name: palette.variant(styles[name], i) for i, name in enumerate(styles)}

    def _arrange(self) -> list[Scenario]:
        def shared(run: Record) -> Values:
            values = self.values[run]
            return {a: values[a] for a in self.axes if a != self.compared and values.get(a)}

        scenarios = []
        for runs in _heaps(self.started, lambda run: tuple(shared(run).items())):
            seeds = {self._rival(heap[0]): heap for heap in _heaps(runs, self._rival)}
            groups = [
                Group(name, style, self.values[heap[0]], heap, self._published(heap[0]))
                for name, style in self.rivals.items()
                if (heap := seeds.get(name))
            ]
            scenarios.append(Scenario(shared(runs[0]), groups))
        return scenarios

    def _published(self, run: Record) -> list[Published]:
        matching = [
            one
            for one in self.plan.published
            if one.framework == run.framework and one.values.items() <= self.values[run].items()
        ]
        return sorted(matching, key=lambda one: -len(one.values))


def differences(runs: Iterable[Record]) -> list[str]:
    """The names of the settings in which they differ."""
    seen: defaultdict[str, set[str]] = defaultdict(set)
    for run in runs:
        for name, value in _conditions(run).items():
            seen[name].add(value)
    return [name for name, values in seen.items() if len(values) > 1]


def as_text(setting: Any) -> str:
    return setting if isinstance(setting, str) else json.dumps(setting, ensure_ascii=False)


def _conditions(run: Record) -> Values:
    """A data file is known by its hash, because it may have moved."""
    apart = (FRAMEWORK, "seed", "data.path")
    conditions = {name: as_text(value) for name, value in run.settings.items() if name not in apart}
    if data := run.summary.get("data"):
        conditions[_DATA_HASH] = "synthetic" if data["synthetic"] else data["sha256"][:8]
    return conditions


def _heaps(things: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Those with equal keys, in order of first appearance."""
    heaps = defaultdict(list)
    for thing in things:
        heaps[key(thing)].append(thing)
    return list(heaps.values())


def _short(axis: str, value: str) -> str:
    """A value such as "dirichlet" speaks for itself, and one such as "8" does not."""
    is_word = value[:1].isalpha() and value.lower() not in ("true", "false", "null", "none")
    return value if is_word or len(value) > 12 else f"{axis.rpartition('.')[2]} {value}"
