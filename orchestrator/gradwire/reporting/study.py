"""A folder's runs, arranged so that only like is averaged with like, and compared with like."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from gradwire.reporting import palette
from gradwire.reporting.conditions import conditions, differences, differences_in_the_test
from gradwire.reporting.drawing.styles import Style
from gradwire.reporting.plans import Plan, Published, Values, read_plan
from gradwire.reporting.records import COMPLETED, Record
from gradwire.results.headline import HANDING_OFF
from gradwire.words import listed
from gradwire_core.frameworks import Framework

FRAMEWORK = "framework"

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
    lacking: list[str]  # the rivals that were planned, and have no completed run

    @property
    def title(self) -> str:
        return ", ".join(f"{axis} = {value}" for axis, value in self.values.items())

    @property
    def name(self) -> str:
        return ", ".join(short_name(axis, value) for axis, value in self.values.items())


class _Point(NamedTuple):
    run: Record
    values: Values

    @property
    def place(self) -> Hashable:
        """What it has in common with its other seeds."""
        return self.run.framework, frozenset(self.values.items())

    def along(self, axes: list[str]) -> "_Point":
        """With its run's own values on further axes."""
        found = conditions(self.run) if axes else {}
        return _Point(self.run, self.values | {axis: found[axis] for axis in axes if axis in found})


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan: Plan = read_plan(folder)
        # Points of a grid may share a run, if their axes have no effect on its framework.
        planned = {folder / one.folder: one for one in self.plan.runs}
        records = {path: Record(path, one.framework, one.seed) for path, one in planned.items()}
        self.runs = list(records.values())
        self.started = [run for run in self.runs if run.has_started]
        self.frameworks = {run.framework for run in self.runs if run.framework}
        self._points = [_Point(records[folder / one.folder], one.values) for one in self.plan.runs]
        self.unplanned_axes = self._find_unplanned_axes()
        if self.plan.compare not in (None, FRAMEWORK) and len(self.frameworks) > 1:
            self._points = [_Point(r, {FRAMEWORK: r.framework} | v) for r, v in self._points]
        self._points = [point.along(self.unplanned_axes) for point in self._points]
        named = dict.fromkeys([*self.plan.axes, *(a for p in self._points for a in p.values)])
        levels = {axis: {point.values.get(axis) for point in self._points} for axis in named}
        self.axes = [axis for axis in named if len(levels[axis]) > 1]
        self.fixed = {axis: levels[axis].pop() for axis in named if len(levels[axis]) == 1}
        models = ((point, point.run.summary.get("model", {})) for point in self._points)
        self._handing_off = {point.place for point, model in models if model.get("handoff")}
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
        return Path(os.path.relpath(run.folder, self.folder)).as_posix()

    def said_of_scenarios(self, describe: Callable[[Record], Iterable[str]]) -> list[str]:
        """Each sentence once. One that holds in only some scenarios names them."""
        where: defaultdict[str, dict[str, None]] = defaultdict(dict)
        ended = [(s, g.example) for s in self.scenarios for g in s.groups if g.example.summary]
        for scenario, run in ended:
            for sentence in describe(run):
                where[sentence][scenario.name] = None
        everywhere = {scenario.name for scenario, _ in ended}
        return [
            sentence if names.keys() == everywhere else f"In {_named(list(names))}: {sentence}"
            for sentence, names in where.items()
        ]

    def _begun(self) -> list[_Point]:
        return [point for point in self._points if point.run.has_started]

    def _find_unplanned_axes(self) -> list[str]:
        """Settings that differ between runs which the plan would have us average or compare."""
        axes: list[str] = []
        for points in heaps(self._begun(), lambda point: frozenset(point.values.items())):
            rivals = [point.run for point in points]
            axes += differences_in_the_test(rivals)
            for seeds in heaps(rivals, lambda run: run.framework):
                axes += differences(seeds)
        return list(dict.fromkeys(axes))

    def _choose_what_to_compare(self) -> str:
        """The frameworks or, where there is only one, an axis: best, one that leaves data alone."""
        if self.plan.compare in self.axes and self._keeps_the_test(self.plan.compare):
            return self.plan.compare
        if len(self.frameworks) > 1:
            return FRAMEWORK
        fair = filter(self._keeps_the_test, self.axes)
        return min(fair, key=lambda axis: axis.startswith("data."), default=FRAMEWORK)

    def _keeps_the_test(self, axis: str) -> bool:
        rivals = heaps(self._begun(), lambda point: frozenset((point.values | {axis: ""}).items()))
        return not any(differences_in_the_test(point.run for point in heap) for heap in rivals)

    def _rival(self, point: _Point) -> str:
        if self.compared != FRAMEWORK and (value := point.values.get(self.compared)):
            return short_name(self.compared, value)
        return point.run.framework + HANDING_OFF * (point.place in self._handing_off)

    def _style_rivals(self) -> dict[str, Style]:
        styles = {self._rival(p): palette.STYLES[p.run.framework] for p in self._begun()}
        if self.compared == FRAMEWORK:
            return {name: style for name, style in palette.PROTOCOLS.items() if name in styles}
        if len(self.frameworks) > 1:
            return {name: palette.one_of_many(i) for i, name in enumerate(styles)}
        return {name: palette.variant(styles[name], i) for i, name in enumerate(styles)}

    def _arrange(self) -> list[Scenario]:
        def shared(point: _Point) -> Values:
            found = point.values
            return {a: found[a] for a in self.axes if a != self.compared and a in found}

        scenarios = []
        for points in heaps(self._points, lambda point: tuple(shared(point).items())):
            begun = (point for point in points if point.run.has_started)
            seeds = {self._rival(heap[0]): heap for heap in heaps(begun, self._rival)}
            groups = [self._group(name, seeds[name]) for name in self.rivals if name in seeds]
            done = {group.name for group in groups if group.completed}
            lacking = [name for name in dict.fromkeys(map(self._rival, points)) if name not in done]
            if groups:
                scenarios.append(Scenario(shared(points[0]), groups, lacking))
        return scenarios

    def _group(self, name: str, seeds: list[_Point]) -> Group:
        run, values = seeds[0]
        published = [
            one
            for one in self.plan.published
            if one.framework == run.framework and one.values.items() <= values.items()
        ]
        published.sort(key=lambda one: -len(one.values))
        # A seed that was run twice is no second sample.
        repeats = heaps((point.run for point in seeds), lambda run: run.seed)
        runs = [max(heap, key=lambda run: run.status == COMPLETED) for heap in repeats]
        return Group(name, self.rivals[name], values, runs, published)


def heaps(things: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Those with equal keys, in order of first appearance."""
    by_key = defaultdict(list)
    for thing in things:
        by_key[key(thing)].append(thing)
    return list(by_key.values())


def _named(scenarios: list[str]) -> str:
    return listed((f"“{name}”" for name in scenarios), most=4)


def short_name(axis: str, value: str) -> str:
    """A value such as "dirichlet" speaks for itself, and one such as "8" does not."""
    is_word = value[:1].isalpha() and value.lower() not in ("true", "false", "null", "none")
    return value if is_word or len(value) > 12 else f"{axis.rpartition('.')[2]} {value}"
