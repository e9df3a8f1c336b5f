"""Some rows of a file, out of Arrow's hands: numbers where that is plain, and texts elsewhere."""

import unicodedata
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gradwire_core.data.dataset import Floats
from gradwire_core.data.layout import as_text
from gradwire_core.data.names import fold

LARGEST = np.finfo(np.float32).max


class Texts(NamedTuple):
    """A column's different texts, normalised and without padding, and the index of each cell's."""

    distinct: list[str]
    indices: NDArray[Any]

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        encoded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode")
        texts = encoded.dictionary.view(pa.binary()).to_pylist()
        distinct = [unicodedata.normalize("NFKC", as_text(text or b"")).strip() for text in texts]
        # `to_numpy` would import pandas, which takes longer than reading most files.
        return cls(distinct, np.from_dlpack(encoded.indices))

    def match(self, name: str) -> NDArray[np.bool]:
        return np.array([fold(text) == fold(name) for text in self.distinct]).take(self.indices)

    def where(self, mask: NDArray[np.bool]) -> "Texts":
        used, indices = np.unique(self.indices[mask], return_inverse=True)
        return Texts([self.distinct[index] for index in used], indices)


@dataclass(frozen=True)
class Batch:
    label: Texts
    values: Floats
    texts: dict[int, Texts]  # by position, the columns that `values` does not hold yet

    @classmethod
    def of(cls, cells: pa.RecordBatch) -> Self:
        """From the label and then the features."""
        label, *features = cells.columns
        texts = {
            position: Texts.of(column)
            for position, column in enumerate(features)
            if column.type != pa.float64()
        }
        blank = pa.nulls(len(label), pa.float64())
        numbers = [
            blank if position in texts else column for position, column in enumerate(features)
        ]
        matrix = pa.record_batch(numbers, cells.column_names[1:]).to_tensor(null_to_nan=True)
        return cls(Texts.of(label), single_precision(matrix.to_numpy()), texts)

    def where(self, mask: NDArray[np.bool]) -> "Batch":
        texts = {position: cells.where(mask) for position, cells in self.texts.items()}
        return Batch(self.label.where(mask), self.values[mask], texts)


def single_precision(numbers: NDArray[np.float64]) -> Floats:
    """Infinity is missing, what is too large is the largest, and equal values have equal bits."""
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32)
    single += 0  # -0.0 becomes 0.0
    odd = np.flatnonzero(~np.isfinite(single))
    exact = numbers.take(odd)
    single.put(odd, np.where(np.isfinite(exact), np.copysign(LARGEST, exact), np.nan))
    return single
