"""A column whose cells are not all plain numbers. What it holds is known only at its end."""

import math

import numpy as np
from numpy.typing import NDArray

from gradwire_core.data import notation
from gradwire_core.data.dataset import Floats
from gradwire_core.data.formats.batch import Texts, single_precision
from gradwire_core.data.limits import MAX_CATEGORIES
from gradwire_core.data.names import alphabetical, escaped


def category_of_number(number: np.float32) -> str:
    """One name for `4`, `4.0` and `4,00` in a column of categories."""
    return np.format_float_positional(number, trim="-")


class Column:
    """Gives each batch's numbers, with NaN for a word, and remembers where the words were."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.words: dict[str, int] = {}
        self.word_cells = 0
        self._found: list[tuple[int, NDArray[np.int16]]] = []

    @property
    def is_full(self) -> bool:
        return len(self.words) > MAX_CATEGORIES

    def read(self, cells: Texts, decimal: str, first_row: int) -> Floats:
        if self.is_full:
            return np.full(len(cells.indices), np.nan, np.float32)
        numbers = [notation.parse(text, decimal) for text in cells.distinct]
        codes = [
            self.words.setdefault(text, len(self.words)) if number is None else -1
            for text, number in zip(cells.distinct, numbers, strict=True)
        ]
        if max(codes) >= 0:
            words = np.minimum(codes, MAX_CATEGORIES).astype(np.int16)[cells.indices]
            self._found.append((first_row, words))
            self.word_cells += int(np.count_nonzero(words >= 0))
        known = np.array([math.nan if number is None else number for number in numbers])
        return single_precision(known).take(cells.indices)

    def holds_numbers(self, values: Floats) -> bool:
        """Whether its words are strays: rare, or few beside the variety of its numbers."""
        if not self.words or self.is_full:
            return not self.words
        numbers = values[~np.isnan(values)]
        are_rare = 4 * self.word_cells <= len(numbers)
        return are_rare or len(np.unique(numbers)) > 10 * len(self.words)

    def as_categories(self, values: Floats) -> list[str]:
        """Turn `values` into indices, and give the names. Numbers are categories like words."""
        is_number = ~np.isnan(values)
        numbers, codes = np.unique(values[is_number], return_inverse=True)
        names = [*self.words, *map(category_of_number, numbers)]
        spellings = {escaped(name): name for name in sorted(names)}  # Files may differ in encoding.
        ordered = sorted((n for n in names if spellings[escaped(n)] == n), key=alphabetical)
        rank = {escaped(name): index for index, name in enumerate(ordered)}
        ranks = np.array([rank[escaped(name)] for name in names], np.float32)
        values[is_number] = ranks[len(self.words) + codes]
        for first_row, words in self._found:
            rows = np.flatnonzero(words >= 0)
            values[first_row + rows] = ranks[words[rows]]
        return ordered
