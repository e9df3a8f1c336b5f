"""Labelled rows before any split or scaling: what every seed has in common."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from gradwire_core.data.dataset import Description, Floats, Integers, load, save


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[str]
    categories: dict[str, list[str]]  # of the columns that hold text
    values: Floats  # a number or a category's index in each cell, NaN in an empty one
    labels: Integers
    classes: list[str]
    benign: int | None
    description: Description

    def noting(self, note: str) -> Self:
        notes = (*self.description.notes, note)
        return replace(self, description=replace(self.description, notes=notes))

    def save(self, folder: Path) -> None:
        manifest: dict[str, Any] = vars(self) | {"description": asdict(self.description)}
        save(folder, manifest, values=manifest.pop("values"), labels=manifest.pop("labels"))

    @classmethod
    def open(cls, folder: Path) -> Self:
        manifest, arrays = load(folder, "values", "labels")
        description = Description.from_json(manifest.pop("description"))
        return cls(description=description, **manifest, **arrays)
