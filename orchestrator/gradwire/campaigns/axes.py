"""What a campaign varies: one setting's values, or named bundles of settings."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gradwire.settings.layers import Layers
from gradwire.settings.sources import SECTIONS, SETTINGS, Flat, flatten
from gradwire_core.errors import InputError

MAX_POINTS = 10_000


class Level(NamedTuple):
    text: str  # as tables show it
    settings: Flat


Axis = dict[str, Level]  # by `spelling`, so that 1e-3 and 0.001 are one level


def read_axes(grid: Mapping[Any, Any], base: Path) -> dict[str, Axis]:
    return {name: read_axis(name, values, base) for name, values in dotted(grid)}


def read_axis(name: str, values: Any, base: Path = Path()) -> Axis:
    if isinstance(values, Collection) and len(values) > MAX_POINTS:
        raise InputError(f"grid.{name} has {len(values):,} values, and the limit is {MAX_POINTS:,}")
    if isinstance(values, Mapping):
        if name in SETTINGS:
            raise InputError(f"grid.{name} is a setting: list its values, or rename the axis")
        levels = [_bundle(name, label, settings, base) for label, settings in values.items()]
    else:
        levels = [Level(text_of(value), flatten({name: value}, base)) for value in listed(values)]
    if not levels:
        raise InputError(f"grid.{name} has no values: list some, or leave it out")
    axis: Axis = {}
    for level in levels:
        Layers.parse([level.settings])
        if axis.setdefault(spelling(level.text), level) is not level:
            raise InputError(f"grid.{name} lists {level.text} twice")
    return axis


def settings_of(axis: Axis) -> set[str]:
    return {name for level in axis.values() for name in level.settings}


def dotted(mapping: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`data: {partition: ...}` means `data.partition: ...`, as it does in an experiment."""
    for key, value in mapping.items():
        name = f"{prefix}{key}".strip()
        if isinstance(value, Mapping) and _is_section(name, value):
            yield from dotted(value, f"{name}.")
        else:
            yield name, value


def listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple | range) else [values]


def text_of(value: Any) -> str:
    if value is None or isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def spelling(value: Any) -> str:
    text = text_of(value).casefold()
    with suppress(ValueError):
        return str(int(text))
    with suppress(ValueError):
        return str(float(text)).removesuffix(".0")
    return text


def _is_section(name: str, entries: Mapping[Any, Any]) -> bool:
    """Rather than bundles on an axis that is called `model` or `network`."""
    return name.startswith("per_framework") or (
        name in SECTIONS
        and any(
            f"{name}.{key}" in SETTINGS or not isinstance(value, Mapping | None)
            for key, value in entries.items()
        )
    )


def _bundle(name: str, label: Any, settings: Any, base: Path) -> Level:
    if not isinstance(settings, Mapping | None):
        raise InputError(
            f"grid.{name}: there is no such section, so {label} should name some settings, "
            f"as in `{label}: {{nodes: 4}}`"
        )
    return Level(text_of(label), flatten(settings or {}, base))
