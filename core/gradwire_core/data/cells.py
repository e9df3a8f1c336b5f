"""From a column's cells to float32 values. Whether it holds numbers or text is known only at its end."""

import math
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradwire_core.data import notation
from gradwire_core.data.dataset import Floats, Integers
from gradwire_core.data.layout import as_text
from gradwire_core.data.limits import MAX_CATEGORIES
from gradwire_core.data.names import alphabetical
from gradwire_core.errors import InputError

LARGEST = np.finfo(np.float32).max


def distinct_texts(cells: pa.Array) -> tuple[list[str], Integers]:
    """The different texts among some cells, without padding, and the index of each cell's."""
    encoded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode")
    texts = encoded.dictionary.view(pa.binary()).to_pylist()
    return [as_text(text or b"").strip() for text in texts], encoded.indices.to_numpy()


class Column:
    """Gives each batch's numbers, with NaN for a word, and remembers where the words were."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.words: dict[str, int] = {}
        self.word_cells = 0
        self._found: list[tuple[int, np.typing.NDArray[np.int16]]] = []
        self._is_repetitive = False

    @property
    def is_full(self) -> bool:
        return len(self.words) > MAX_CATEGORIES

    def read(self, cells: pa.Array, decimal: str, first_row: int) -> Floats:
        if self.is_full:
            return np.full(len(cells), np.nan, np.float32)
        numbers = None if self._is_repetitive else _plain_numbers(cells, decimal)
        if numbers is None:
            numbers = self._read_one_by_one(cells, decimal, first_row)
        return _single_precision(numbers)

    def holds_numbers(self, values: Floats) -> bool:
        """Whether its words are strays: rare, or few beside the variety of its numbers."""
        numbers = values[~np.isnan(values)]
        are_rare = 4 * self.word_cells <= len(numbers)
        return are_rare or len(np.unique(numbers)) > 10 * len(self.words)

    def refuse_other_notations(self) -> None:
        if word := next(filter(notation.is_almost_a_number, self.words), None):
            raise InputError(
                f"the column {self.name!r} holds {word!r}, which is not written as the file's "
                "other numbers are: write it as a plain number, or put the column in data.drop"
            )

    def as_categories(self, values: Floats) -> list[str]:
        """Turn `values` into indices, and give the names. Numbers are categories like words."""
        is_number = ~np.isnan(values)
        numbers, codes = np.unique(values[is_number], return_inverse=True)
        names = [*self.words, *(np.format_float_positional(n, trim="-") for n in numbers)]
        ordered = sorted(names, key=alphabetical)
        rank = {name: index for index, name in enumerate(ordered)}
        ranks = np.array([rank[name] for name in names], np.float32)
        values[is_number] = ranks[len(self.words) + codes]
        for first_row, words in self._found:
            rows = np.flatnonzero(words >= 0)
            values[first_row + rows] = ranks[words[rows]]
        return ordered

    def _read_one_by_one(self, cells: pa.Array, decimal: str, first_row: int) -> np.ndarray:
        texts, indices = distinct_texts(cells)
        numbers = [notation.parse(text, decimal) for text in texts]
        codes = [
            self.words.setdefault(text, len(self.words)) if number is None else -1
            for text, number in zip(texts, numbers, strict=True)
        ]
        if max(codes) >= 0:
            words = np.minimum(codes, MAX_CATEGORIES).astype(np.int16)[indices]
            self._found.append((first_row, words))
            self.word_cells += int(np.count_nonzero(words >= 0))
        # A cast that fails on every cell is slow, and this way is quick for few distinct texts.
        self._is_repetitive = 50 * len(texts) < len(cells)
        return np.array([math.nan if number is None else number for number in numbers])[indices]


def _plain_numbers(cells: pa.Array, decimal: str) -> np.ndarray | None:
    """All the cells at once, or None if any needs a closer look."""
    if decimal == ",":
        # A point is no decimal mark here, so it has to fail the cast.
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    return None


def _single_precision(numbers: np.ndarray) -> Floats:
    """Infinity is missing, what is too large is the largest, and equal values have equal bits."""
    single = np.clip(numbers, -LARGEST, LARGEST).astype(np.float32)
    single[~np.isfinite(numbers)] = np.nan
    return single + np.float32(0)  # -0.0 becomes 0.0
