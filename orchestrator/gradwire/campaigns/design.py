"""A campaign as its author describes it: a YAML file, and what the command line changes."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import yaml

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
from gradwire.settings.layers import DEFAULTS, Argument, Layers
from gradwire.settings.sources import Flat, StrictLoader, flatten, read_experiment
from gradwire_core.errors import InputError

Selection = dict[str, set[str]]  # for some axes, the spellings of the levels that it takes in


@dataclass(frozen=True)
class Design:
    name: str
    title: str
    layers: Layers  # what all runs share
    axes: dict[str, Axis]
    exclusions: Sequence[Selection] = ()
    notes: Sequence[str] = ()
    published: Sequence[tuple[Selection, Published]] = ()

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

        overrides = _change_axes(axes, arguments)
        _check_independent(axes, overrides)
        layers = Layers(Layers.parse([shared]).overrides, overrides)
        return cls(name, file.title or name, layers, axes, exclusions, file.notes, published)

    @property
    def default_folder(self) -> Path:
        """The same command finds its folder again, and other settings get another."""
        shared = json.dumps([self.layers.file, self.layers.overrides], sort_keys=True, default=str)
        return Path("runs", f"{self.name}-{hashlib.sha256(shared.encode()).hexdigest()[:8]}")


def _base(base: str | Mapping[str, Any], folder: Path) -> Flat:
    if isinstance(base, Mapping):
        return flatten(base, folder)
    beside = folder / Path(base).expanduser()
    return read_experiment(beside if beside.is_file() or beside.suffix else Path(base))


def _above(lower: Flat, upper: Flat) -> Flat:
    """A general setting also beats the lower layer's `per_framework`, as on a command line."""
    return {name: value for name, value in lower.items() if _general(name) not in upper} | upper


def _general(name: str) -> str:
    return name.split(".", 2)[-1] if name.startswith("per_framework.") else name


def _seeds(seeds: Any) -> Axis:
    if isinstance(seeds, list | tuple | range):
        return read_axis("seed", seeds)
    if not (str(seeds).isdecimal() and 1 <= float(seeds) <= MAX_POINTS):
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


def _change_axes(axes: dict[str, Axis], arguments: Sequence[Argument]) -> Flat:
    """Applies `seeds=` and `grid.NAME=`, pins an axis that is given one value. Returns the rest."""
    rest: list[Argument] = [{}]  # only the campaign may be a file
    for argument in arguments:
        if isinstance(argument, str) and argument.startswith(("seeds=", "grid.")):
            key, _, text = argument.partition("=")
            argument = {key: _values(argument, text)}
        if not isinstance(argument, Mapping):
            rest.append(argument)
            continue
        settings = dict(argument)
        if "seeds" in settings:
            axes["seed"] = _seeds(settings.pop("seeds"))
        grid = settings.pop("grid", {})
        if not isinstance(grid, Mapping):
            raise InputError("grid is a mapping from each axis to its values")
        single = {key[5:]: settings.pop(key) for key in argument if str(key).startswith("grid.")}
        for name, values in dotted({**grid, **single}):
            axes[name] = _changed(name, axes.get(name, {}), values)
        rest.append(settings)
    overrides = Layers.parse(rest).overrides
    for name in overrides.keys() & axes.keys():
        axes[name] = _changed(name, axes[name], [overrides.pop(name)])
    return overrides


def _values(argument: str, text: str) -> Any:
    try:
        return yaml.load(f"[{text}]" if "," in text and text[0] != "[" else text, StrictLoader)
    except yaml.YAMLError:
        raise InputError(f"{argument} cannot be read: separate its values by commas") from None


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
