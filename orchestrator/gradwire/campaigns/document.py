"""A campaign's YAML file: its keys, and the one message for a key that is wrong."""

from collections.abc import Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidationError

from gradwire.settings.documents import packaged_in, read_yaml, reason_for
from gradwire.settings.layers import DEFAULTS, Argument
from gradwire.settings.sources import SECTIONS
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS
from gradwire_core.schema.base import OneOf, Settings

PACKAGED = packaged_in(Path(__file__).with_name("packaged"))
Framework = Annotated[str, OneOf(FRAMEWORKS)]


class Published(Settings):
    """Someone else's figures for a part of the grid. They are text, such as `>0.974`."""

    source: str
    where: Mapping[str, Any] = {}
    accuracy: Mapping[Framework, str] = {}
    macro_f1: Mapping[Framework, str] = {}
    mb_per_node_round: Mapping[Framework, str] = {}

    def of(self, framework: str) -> dict[str, str | None]:
        figures = self.model_dump(exclude={"source", "where"})
        return {name: by_framework.get(framework) for name, by_framework in figures.items()}


class Document(Settings):
    title: str | None = None
    notes: tuple[str, ...] = ()
    base: str | Mapping[str, Any] | None = None
    settings: Mapping[str, Any] = {}
    grid: Mapping[str, Any] = {}
    exclude: tuple[Mapping[str, Any], ...] = ()
    seeds: Any = None
    compare: str | None = None
    published: tuple[Published, ...] = ()


def read_document(source: Argument) -> tuple[str, Path, Document]:
    """Its name, the folder that its relative paths start from, and its contents."""
    if isinstance(source, Mapping):
        return "campaign", Path(), _validate("the campaign", source)
    if not isinstance(source, str | PathLike):
        raise InputError(f"a campaign is a file, a name or a mapping, not {source!r}")
    path, content = read_yaml(Path(source), PACKAGED, "campaign")
    return path.stem, path.parent, _validate(str(source), content)


def _validate(name: str, content: Any) -> Document:
    if not isinstance(content, Mapping):
        raise InputError(f"{name} holds no campaign: it needs a `grid`, or `seeds`")
    for key in map(str, content):
        if key in DEFAULTS or key in SECTIONS:
            raise InputError(f"{name}: {key} is a setting, so put it under `settings` or `grid`")
        if key not in Document.model_fields:
            nearest = get_close_matches(key.lower(), Document.model_fields, n=1, cutoff=0)
            raise InputError(f"{name}: a campaign has no {key}; the nearest is {nearest[0]}")
    try:
        return Document.model_validate({key: v for key, v in content.items() if v is not None})
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{name}: {where}: {reason_for(error)}") from None
