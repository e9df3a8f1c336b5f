"""Rows that are ready for training. Every node imports this, so it needs numpy and no more."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Description:
    """What was read, and what was left out."""

    source: str
    synthetic: bool
    recognised_as: str | None
    sha256: str
    label: str
    rows_read: int
    dropped_columns: dict[str, str]  # name -> reason
    dropped_rows: dict[str, int]  # reason -> count
    class_counts: dict[str, int]  # of the rows used, before oversampling
    notes: tuple[str, ...]
    class_counts_read: dict[str, int] = field(default_factory=dict)  # before rows were dropped

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), notes=tuple(fields["notes"]))


class Part(NamedTuple):
    """Some rows of a table: a node's shard, or the rows held out."""

    features: Floats
    labels: Integers
    rows: Integers

    def take(self, rows: Integers) -> tuple[Floats, Integers]:
        return self.features[rows], self.labels[rows]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Encoded rows and their split. The arrays are read-only maps that processes share."""

    folder: Path
    features: Floats
    labels: Integers
    train: Integers  # an oversampled row is here several times
    validation: Integers
    test: Integers
    groups: Integers | None  # each row's file or value, if the partition goes by one
    classes: tuple[str, ...]
    benign: int | None
    encoder: dict[str, Any]
    description: Description

    def part(self, rows: Integers) -> Part:
        return Part(self.features, self.labels, rows)

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        folder = Path(folder)
        manifest, arrays = load(folder)
        encoder = manifest["encoder"]
        return cls(
            folder=folder,
            classes=tuple(encoder["classes"]),
            benign=encoder["benign"],
            encoder=encoder,
            description=Description.from_json(manifest["description"]),
            **arrays,
        )


def array_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.npy"


def save(folder: Path, manifest: dict[str, Any], **arrays: NDArray[Any] | None) -> None:
    """Arrays that are in the folder already become part of it."""
    for name, array in arrays.items():
        if array is not None:
            np.save(array_file(folder, name), array)
    is_stored = dict.fromkeys(arrays, False) | {file.stem: True for file in folder.glob("*.npy")}
    (folder / MANIFEST).write_text(json.dumps(manifest | {"arrays": is_stored}, allow_nan=False))


def load(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    return manifest, {
        name: np.load(array_file(folder, name), mmap_mode="r") if is_stored else None
        for name, is_stored in manifest.pop("arrays").items()
    }
