"""YAML, from a file or from an argument, and the wording of what pydantic refuses in it."""

import os.path
from collections.abc import Hashable, Mapping
from functools import cache
from pathlib import Path
from textwrap import shorten
from typing import IO, Any

import yaml
from pydantic import ValidationError

from gradwire_core.errors import InputError

MAX_VALUES = 1_000_000  # once aliases are spelt out: a few lines of them can mean billions


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        @cache
        def count(node: yaml.Node) -> int:
            if isinstance(node, yaml.MappingNode):
                return 1 + sum(count(key) + count(value) for key, value in node.value)
            return 1 + sum(map(count, node.value if isinstance(node, yaml.SequenceNode) else []))

        if count(node) > MAX_VALUES:
            raise yaml.YAMLError(f"it holds more than {MAX_VALUES:,} values, the limit")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Refuses a repeated key, where YAML would silently keep only the last."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key {key.value}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(source: str | IO[bytes], refusal: str) -> Any:
    try:
        return yaml.load(source, _Loader)
    except RecursionError:
        raise InputError(f"{refusal}: it is nested without end") from None
    except Exception as error:  # on a bad date or tag, PyYAML raises whatever it runs into
        raise InputError(f"{refusal}: {shorten(str(error), 400)}") from None


def read_yaml(name: Path, packaged: Mapping[str, Path], kind: str) -> tuple[Path, Any]:
    """A user's file, or else the packaged one of that name, and its contents."""
    path = name if is_file(name) else packaged.get(str(name))
    if path is None:
        raise InputError(f"{name} is not a YAML file or a packaged {kind} ({', '.join(packaged)})")
    try:
        with path.open("rb") as file:
            return path, parse_yaml(file, f"{name} cannot be read")
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}") from None


def packaged_in(folder: Path) -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in folder.glob("*.yaml")))


def is_file(name: Path) -> bool:
    return os.path.isfile(name)  # noqa: PTH113  Path's own raises for a name that is too long


def anchored(base: Path, name: str | Path) -> Path:
    return base / os.path.expanduser(name)  # noqa: PTH111  Path's own raises for `~draft.csv`


def reason_for(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ").removeprefix("Input ")
