"""Some rows of a file, out of Arrow's hands: numbers where that is plain, and texts elsewhere."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gradwire_core.data.dataset import Floats
from gradwire_core.data.formats.layout import as_text
from gradwire_core.data.names import fold

LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True)
class Texts:
    """A column's different texts, and the index of each cell's."""

    dictionary: pa.Array
    indices: NDArray[Any]

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        encoded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode")
        # `to_numpy` would import pandas, which takes longer than reading most files.
        return cls(encoded.dictionary.view(pa.binary()), np.from_dlpack(encoded.indices))

    @cached_property
    def distinct(self) -> list[str]:
        """Normalised and without padding. A column that is being dropped never asks for them."""
        texts = self.dictionary.to_pylist()
        return [unicodedata.normalize("NFKC", as_text(text or b"")).strip() for text in texts]

    def match(self, name: str) -> NDArray[np.bool]:
        return np.array([fold(text) == fold(name) for text in self.distinct]).take(self.indices)

    def where(self, mask: NDArray[np.bool]) -> "Texts":
        used, indices = np.unique(self.indices[mask], return_inverse=True)
        return Texts(self.dictionary.take(used), indices)


@dataclass(frozen=True)
class Batch:
    values: Floats
    texts: dict[int, Texts]  # by position, the features that `values` does not hold yet
    verbatim: list[pa.Array]  # as text, just as the file has them

    @classmethod
    def of(cls, features: list[pa.Array], verbatim: list[pa.Array]) -> Self:
        rows = len([*features, *verbatim][0])
        texts = {
            position: Texts.of(column)
            for position, column in enumerate(features)
            if column.type != pa.float64()
        }
        blank = pa.nulls(rows, pa.float64())
        numbers = [
            blank if position in texts else column for position, column in enumerate(features)
        ]
        matrix = np.empty((rows, 0))
        if numbers:
            cells = pa.record_batch(numbers, [""] * len(numbers))
            matrix = cells.to_tensor(null_to_nan=True).to_numpy()
        return cls(single_precision(matrix), texts, [cells.cast(pa.string()) for cells in verbatim])

    def where(self, mask: NDArray[np.bool]) -> "Batch":
        texts = {position: cells.where(mask) for position, cells in self.texts.items()}
        return Batch(self.values[mask], texts, [cells.filter(mask) for cells in self.verbatim])


def as_utf8(cells: pa.Array) -> pa.Array:
    """Verbatim cells may hold any bytes."""
    try:
        cells.validate(full=True)
    except pa.ArrowInvalid:
        return pa.array(
            [text and as_text(text) for text in cells.view(pa.binary()).to_pylist()], pa.string()
        )
    return cells


def single_precision(numbers: NDArray[np.float64]) -> Floats:
    """Infinity is missing, what is too large is the largest, and equal values have equal bits."""
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32)
    single += 0  # -0.0 becomes 0.0
    odd = np.flatnonzero(~np.isfinite(single))
    exact = numbers.take(odd)
    single.put(odd, np.where(np.isfinite(exact), np.copysign(LARGEST, exact), np.nan))
    return single
