"""Labelled rows before any split or scaling: what every seed has in common."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from gradwire_core.data.dataset import Description, Floats, Integers, load, save

# Work on a large table goes a block at a time, so that temporaries stay in the processor's cache.
BLOCK_CELLS = 1 << 17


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
        manifest = vars(self) | {"description": asdict(self.description)}
        save(folder, manifest, values=manifest.pop("values"), labels=manifest.pop("labels"))

    @classmethod
    def open(cls, folder: Path) -> Self:
        manifest, arrays = load(folder, "values", "labels")
        description = Description.from_json(manifest.pop("description"))
        return cls(description=description, **manifest, **arrays)


def blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(1, BLOCK_CELLS // max(1, columns))
    return (slice(start, start + step) for start in range(0, rows, step))
