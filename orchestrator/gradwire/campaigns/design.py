"""A campaign as its author describes it: a YAML file, and what the command line changes."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from gradwire.campaigns.axes import (
    MAX_POINTS,
    Axis,
    dotted,
    listed,
    read_axes,
    read_axis,
    settings_of,
    spelling,
)
from gradwire.campaigns.document import Published, read_document
from gradwire.settings.documents import anchored, is_file, parse_yaml
from gradwire.settings.layers import DEFAULTS, Argument, Layers
from gradwire.settings.sources import Flat, flatten, read_experiment
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS

Selection = dict[str, set[str]]  # for some axes, the spellings of the levels that it takes in
_OWN = re.compile(r"seeds|compare|grid(\..*)?")


@dataclass(frozen=True)
class Design:
    name: str
    title: str
    layers: Layers  # what all runs share
    axes: dict[str, Axis]
    exclusions: Sequence[Selection] = ()
    notes: Sequence[str] = ()
    published: Sequence[tuple[Selection, Published]] = ()
    compared: str | None = None  # the axis whose values the report sets against each other

    @classmethod
    def parse(cls, source: Argument, arguments: Sequence[Argument]) -> "Design":
        name, folder, file = read_document(source)
        axes = read_axes(file.grid, folder)
        if "seed" in axes and file.seeds is not None:
            raise InputError("the campaign has both `seeds` and `grid.seed`: keep one")
        shared = _above(_base(file.base or {}, folder), flatten(file.settings, folder))
        seeds = [shared.get("seed", DEFAULTS["seed"])] if file.seeds is None else file.seeds
        axes.setdefault("seed", _seeds(seeds))

        # Against the file's own grid, so that narrowing it does not make these wrong.
        exclusions = [_selection("exclude", where, axes) for where in file.exclude]
        published = [(_selection("published", one.where, axes), one) for one in file.published]

        own, others = _set_apart(arguments)
        _change_axes(axes, own)
        overrides = Layers.parse([{}, *others]).overrides  # only the campaign may be a file
        for pinned in overrides.keys() & axes.keys():
            axes[pinned] = _changed(pinned, axes[pinned], [overrides.pop(pinned)])
        compared = own.get("compare", file.compare)
        if compared not in (None, "framework", *axes.keys() - {"seed"}):
            raise InputError(f"compare={compared}: name an axis of the grid, other than seed")
        _check_independent(axes, overrides)
        layers = Layers(Layers.parse([shared]).overrides, overrides)
        title = file.title or name
        return cls(name, title, layers, axes, exclusions, file.notes, published, compared)

    @classmethod
    def of_frameworks(cls, arguments: Sequence[Argument]) -> "Design":
        """A comparison. It takes the arguments of `run`, and `seeds`."""
        own, others = _set_apart(arguments)
        if own.keys() - {"seeds"}:
            raise InputError(f"{min(own.keys() - {'seeds'})} is for `gradwire campaign`")
        layers = Layers.parse(others)
        if "framework" in layers.overrides:
            raise InputError("compare runs every framework: leave `framework` out, or use `run`")
        axes = {"framework": read_axis("framework", list(FRAMEWORKS))}
        _change_axes(axes, own)
        _check_independent(axes, layers.overrides)
        return cls("compare", "Six frameworks compared", layers, axes)

    @property
    def default_folder(self) -> Path:
        """The same command finds its folder again, and other settings get another."""
        shared = json.dumps([self.layers.file, self.layers.overrides], sort_keys=True, default=str)
        return Path("runs", f"{self.name}-{hashlib.sha256(shared.encode()).hexdigest()[:8]}")


def _base(base: str | Mapping[str, Any], folder: Path) -> Flat:
    if isinstance(base, Mapping):
        return flatten(base, folder)
    beside = anchored(folder, base)
    return read_experiment(beside if is_file(beside) or beside.suffix else Path(base))


def _above(lower: Flat, upper: Flat) -> Flat:
    """A general setting also beats the lower layer's `per_framework`, as on a command line."""
    return {name: value for name, value in lower.items() if _general(name) not in upper} | upper


def _general(name: str) -> str:
    return name.split(".", 2)[-1] if name.startswith("per_framework.") else name


def _seeds(seeds: Any) -> Axis:
    if isinstance(seeds, list | tuple | range):
        return read_axis("seed", seeds)
    if not (str(seeds).isdecimal() and 1 <= float(str(seeds)) <= MAX_POINTS):
        raise InputError(f"seeds={seeds}: give a count from 1 to {MAX_POINTS:,}, or a list: [0, 7]")
    return read_axis("seed", range(int(seeds)))


def _selection(key: str, where: Mapping[str, Any], axes: dict[str, Axis]) -> Selection:
    selection = {}
    for name, values in dotted(where):
        if name not in axes:
            raise InputError(f"{key}: {name} is not in the grid, which has {', '.join(axes)}")
        selection[name] = set(_pick(key, name, axes[name], listed(values)))
    return selection


def _pick(key: str, name: str, axis: Axis, values: list[Any]) -> Axis:
    for value in values:
        if spelling(value) not in axis:
            known = ", ".join(level.text for level in axis.values())
            raise InputError(f"{key}: {name} is never {value} in this grid, only {known}")
    return {spelling(value): axis[spelling(value)] for value in values}


def _set_apart(arguments: Sequence[Argument]) -> tuple[dict[str, Any], list[Argument]]:
    """The arguments that are a campaign's own, and those that are settings."""
    own: dict[str, Any] = {}
    others: list[Argument] = []
    for argument in arguments:
        if isinstance(argument, Mapping):
            own |= {key: value for key, value in argument.items() if _OWN.fullmatch(str(key))}
            others.append({key: value for key, value in argument.items() if key not in own})
        elif "=" in str(argument) and _OWN.fullmatch(key := str(argument).partition("=")[0]):
            own[key] = _values(str(argument), str(argument).partition("=")[2])
        else:
            others.append(argument)
    return own, others


def _change_axes(axes: dict[str, Axis], own: dict[str, Any]) -> None:
    if "seeds" in own:
        axes["seed"] = _seeds(own["seeds"])
    if not isinstance(grid := own.get("grid", {}), Mapping):
        raise InputError("grid is a mapping from each axis to its values")
    single = {key.removeprefix("grid."): own[key] for key in own if key.startswith("grid.")}
    for name, values in dotted({**grid, **single}):
        axes[name] = _changed(name, axes.get(name, {}), values)


def _values(argument: str, text: str) -> Any:
    as_list = f"[{text}]" if "," in text and text[0] != "[" else text
    return parse_yaml(as_list, f"{argument} cannot be read as values with commas between them")


def _changed(name: str, axis: Axis, values: Any) -> Axis:
    if axis and name not in settings_of(axis) and not isinstance(values, Mapping):
        return _pick("grid", name, axis, listed(values))
    # A level that the file also has keeps the file's spelling, and so its runs' folders.
    return {
        key: level._replace(text=axis.get(key, level).text)
        for key, level in read_axis(name, values).items()
    }


def _check_independent(axes: dict[str, Axis], overrides: Flat) -> None:
    """Or a table would show a value that its run never had."""
    for (one, first), (other, second) in combinations(axes.items(), 2):
        if both := settings_of(first) & settings_of(second):
            raise InputError(f"grid.{one} and grid.{other} both set {min(both)}: keep it in one")
    for name, axis in axes.items():
        for override in overrides:
            if {override, _general(override)} & settings_of(axis):
                raise InputError(
                    f"{override} would undo grid.{name}: choose among its values instead, "
                    f"as in grid.{name}={next(iter(axis.values())).text}"
                )
