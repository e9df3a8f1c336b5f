"""Which setting wins, and the one message for a setting that is wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from textwrap import shorten
from typing import Any

from pydantic import ValidationError

from gradwire.settings.documents import is_file, reason_for
from gradwire.settings.sources import (
    BY_NODE,
    SETTINGS,
    Flat,
    flatten,
    read_experiment,
    read_override,
)
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import FRAMEWORKS

Location = str | PathLike[str]
Argument = Location | Mapping[str, Any]  # an experiment, key=value, or settings by name

DEFAULTS = flatten(Experiment().model_dump())
SWITCHES = {name for name, v in flatten(Experiment().resolved()).items() if isinstance(v, bool)}


@dataclass(frozen=True)
class Layers:
    file: Flat
    overrides: Flat
    is_own_file: bool = False  # the user's, rather than a packaged one

    @classmethod
    def parse(cls, arguments: Sequence[Argument]) -> "Layers":
        file: Flat = {}
        overrides: Flat = {}
        is_own_file = False
        for position, argument in enumerate(arguments):
            if isinstance(argument, Mapping):
                overrides |= flatten(argument)
            elif not isinstance(argument, str | PathLike):
                kind = type(argument).__name__
                raise InputError(f"an argument is a file, key=value or a mapping, not a {kind}")
            elif position == 0 and not _is_override(argument):
                file, is_own_file = read_experiment(Path(argument)), is_file(Path(argument))
            elif "=" in str(argument):
                overrides |= read_override(str(argument))
            else:
                raise InputError(f"{argument} is not key=value, and only the first may name a file")
        for name, value in (file | overrides).items():
            _check_name(name)
            _check_own_value(name, value)
        return cls(file, overrides, is_own_file)

    def seen_by(self, framework: str) -> tuple[Flat, Flat]:
        """The file and the overrides, each with its `per_framework` applied."""
        return _seen_by(framework, self.file), _seen_by(framework, self.overrides)

    def overridden(self, settings: Flat) -> "Layers":
        return replace(self, overrides=self.overrides | settings)

    def asks_for_data(self) -> bool:
        return (self.file | self.overrides).get("data.path") == "???"

    def without_data(self) -> "Layers":
        return self.overridden({"data.path": None})

    def experiment(self, framework: str | None = None) -> Experiment:
        return _validated(self._nested(framework))

    def with_nodes_from_data(self, framework: str | None = None) -> "Layers":
        """Where each file or value is a node, and nobody has said how many there are."""
        nested = self._nested(framework)
        if "nodes" in nested or nested.get("data", {}).get("partition") not in ("file", "column"):
            return self
        from gradwire_core.data.prepare import prepare

        of_data = _validated({k: v for k, v in nested.items() if k in ("data", "seed")})
        dataset = prepare(of_data.data, of_data.seed)
        assert dataset.groups is not None
        nodes = len(set(dataset.groups[dataset.train].tolist()))
        return replace(self, file=self.file | {"nodes": nodes})

    def _nested(self, framework: str | None) -> dict[str, Any]:
        framework = framework or str((DEFAULTS | self.file | self.overrides)["framework"]).lower()
        file, overrides = self.seen_by(framework)
        nested: dict[str, Any] = {}
        for name, value in (file | overrides | {"framework": framework}).items():
            if isinstance(value, str) and value in ("???", ""):
                raise InputError(f"{name} needs a value: add {name}=... to the command")
            if isinstance(value, bool) and name not in SWITCHES:  # or `rounds: yes` would be 1
                raise InputError(f"{name}={value}: not a switch. If you mean a word, quote it")
            _nest(nested, name, value)
        return nested


def _validated(nested: dict[str, Any]) -> Experiment:
    try:
        return Experiment.model_validate(nested)
    except ValidationError as error:
        raise InputError(_explain(error)) from None


def _nest(nested: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
    section, dot, rest = name.partition(".")
    inner = nested.get(section)
    nested[section] = _nest(inner if isinstance(inner, dict) else {}, rest, value) if dot else value
    return nested


def _is_override(argument: Location) -> bool:
    key, equals, _ = str(argument).partition("=")
    return isinstance(argument, str) and bool(equals) and "/" not in key


def _seen_by(framework: str, layer: Flat) -> Flat:
    own = f"per_framework.{framework}."
    general = {name: v for name, v in layer.items() if not name.startswith("per_framework.")}
    return general | {
        name.removeprefix(own): v for name, v in layer.items() if name.startswith(own)
    }


def _check_name(name: str) -> None:
    setting = name
    if name.startswith("per_framework."):
        framework, _, setting = name.removeprefix("per_framework.").partition(".")
        if framework not in FRAMEWORKS:
            raise InputError(f"per_framework: {framework} is not one of {', '.join(FRAMEWORKS)}")
        if setting in ("framework", ""):
            raise InputError(f"{name}: name a setting, as in per_framework.{framework}.rounds")
    if setting in SETTINGS or setting.startswith(f"{BY_NODE}."):
        return
    if inside := [known for known in SETTINGS if known.startswith(f"{setting}.")]:
        raise InputError(f"{name} is a section: set one of {', '.join(inside)}")
    if setting == "seeds":
        raise InputError("seeds is for `compare` and `campaign`: one run has one `seed`")
    same_ending = [known for known in SETTINGS if known.endswith(setting.rpartition(".")[2])]
    nearest = get_close_matches(setting.lower(), same_ending or SETTINGS, n=1, cutoff=0)
    raise InputError(f"there is no setting {name}; the nearest is {nearest[0]}")


def _check_own_value(name: str, value: Any) -> None:
    """Also for a framework that will not run now, and so that the message says where it stands."""
    if name.startswith("per_framework."):
        try:
            Experiment.model_validate(_nest({}, name.split(".", 2)[2], value))
        except ValidationError as error:
            if error.errors()[0]["loc"]:  # rather than a clash with another setting's default
                raise InputError(f"per_framework.{name.split('.')[1]}.{_explain(error)}") from None


def _explain(error: ValidationError) -> str:
    first, reason = error.errors()[0], reason_for(error)
    depth = None if first["loc"][:1] in (("faults",), ("network",)) else 2  # or a union's member
    name = ".".join(map(str, first["loc"][:depth]))
    if first["type"] in ("missing", "extra_forbidden"):
        return f"{name} is missing" if first["type"] == "missing" else f"there is no setting {name}"
    return f"{name}={shorten(str(first['input']), 80)}: {reason}" if name else reason
