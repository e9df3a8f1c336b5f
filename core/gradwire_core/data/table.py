"""Labelled rows before any split or scaling: what every seed has in common."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradwire_core.data.dataset import Description, Floats, Integers, load, save


class Origins(NamedTuple):
    """Where and when each row was captured, as far as the split or the partition asks."""

    in_test_file: NDArray[np.bool] | None = None
    times: NDArray[Any] | None = None  # only their order has a meaning
    groups: Integers | None = None  # the file, or the value in the node column

    def take(self, rows: Integers) -> "Origins":
        return Origins._make(None if array is None else array[rows] for array in self)


@dataclass(frozen=True, eq=False)
class Cells:
    columns: list[str]
    categories: dict[str, list[str]]  # of the columns that hold text
    values: Floats  # a number or a category's index in each cell, NaN in an empty one


@dataclass(frozen=True, eq=False)
class Table(Cells):
    labels: Integers
    classes: list[str]
    benign: int | None
    description: Description
    origins: Origins = field(default_factory=Origins)
    group_names: list[str] = field(default_factory=list)

    def noting(self, note: str) -> Self:
        notes = (*self.description.notes, note)
        return replace(self, description=replace(self.description, notes=notes))

    def class_counts(self, rows: Integers | slice = slice(None)) -> dict[str, int]:
        counts = np.bincount(self.labels[rows], minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def save(self, folder: Path) -> None:
        manifest: dict[str, Any] = vars(self) | {"description": asdict(self.description)}
        arrays = {name: manifest.pop(name) for name in ("values", "labels")}
        save(folder, manifest, **arrays, **manifest.pop("origins")._asdict())

    @classmethod
    def open(cls, folder: Path) -> Self:
        manifest, arrays = load(folder)
        description = Description.from_json(manifest.pop("description"))
        origins = Origins._make(map(arrays.pop, Origins._fields))
        return cls(description=description, origins=origins, **manifest, **arrays)
