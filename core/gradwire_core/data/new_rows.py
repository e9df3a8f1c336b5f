"""Rows to be scored: read and encoded as a run's were, a batch at a time, with none left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gradwire_core.data import notation
from gradwire_core.data.cells import category_of_number
from gradwire_core.data.dataset import Floats
from gradwire_core.data.encoder import encode
from gradwire_core.data.files import reading
from gradwire_core.data.formats.batch import Batch, Texts, single_precision
from gradwire_core.data.formats.opening import FAULTS
from gradwire_core.data.formats.source import Source, skipped_lines
from gradwire_core.data.names import escaped, find, listed, match, numbered_columns
from gradwire_core.data.table import Cells
from gradwire_core.data.verdict import refuse_quantities
from gradwire_core.errors import InputError

EXAMPLES = 5


class Encoded(NamedTuple):
    features: Floats
    carried: list[pa.Array]


class NewRows:
    def __init__(
        self, sources: list[Source], encoder: dict[str, Any], carry: Sequence[str]
    ) -> None:
        self._sources, self._encoder = sources, encoder
        self._numeric: list[str] = encoder["numbers"]["columns"]
        self._categories = {text["column"]: text["values"] for text in encoder["categories"]}
        self._codes = {
            name: {spell(v): code for spell in (escaped, str) for code, v in enumerate(values)}
            for name, values in self._categories.items()
        }
        self._unknown_cells: Counter[str] = Counter()
        self._examples: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._gaps: list[str] = []
        self._selections = [self._select(source, carry) for source in sources]
        self.carried_names = self._selections[0][1][len(self._categories) :]

    def __iter__(self) -> Iterator[Encoded]:
        for source, selection in zip(self._sources, self._selections, strict=True):
            with reading(source.name, FAULTS):
                for batch in source.batches(*selection):
                    cells = self._cells(batch, source.decimal)
                    carried, start = batch.verbatim[len(self._categories) :], 0
                    for block in encode(self._encoder, cells, np.arange(len(cells.values))):
                        yield Encoded(block, [texts.slice(start, len(block)) for texts in carried])
                        start += len(block)

    def notes(self) -> list[str]:
        """What was odd in the rows so far."""
        unknown = [
            f"{'Words among the numbers' if name in self._numeric else 'Categories new to the run'}"
            f" count as empty in {name!r} (cells: {count:,}), "
            f"such as {listed(self._examples[name])}."
            for name, count in self._unknown_cells.items()
        ]
        return [*skipped_lines(self._sources), *self._gaps, *unknown]

    def _select(self, source: Source, carry: Sequence[str]) -> tuple[list[str], list[str]]:
        """The numeric columns, and then those wanted as text, as the source spells them."""
        needed = [*self._numeric, *self._categories]
        own = match(needed, source.columns)
        with reading(source.name):
            lacking = [name for name in needed if name not in own]
            if lacking and source.may_lack(lacking, needed):
                own |= {name: name for name in lacking}
                self._gaps.append(f"No record of {source.name} has {listed(lacking)}.")
            elif lacking:
                has_header = source.columns != numbered_columns(len(source.columns))
                raise InputError(
                    f"it lacks the columns {listed(lacking)}, which the model was trained on"
                    + ("" if has_header else ": add a first line that names its columns")
                )
            carried = dict.fromkeys(find(n, source.columns, "--carry", "column") for n in carry)
        return [own[n] for n in self._numeric], [*(own[n] for n in self._categories), *carried]

    def _cells(self, batch: Batch, decimal: str) -> Cells:
        for position, texts in batch.texts.items():
            name = self._numeric[position]
            numbers = [notation.parse(text, decimal) for text in texts.distinct]
            words = [t for t, number in zip(texts.distinct, numbers, strict=True) if number is None]
            refuse_quantities(name, words)
            batch.values[:, position] = self._spread(name, numbers, texts)
        columns = [batch.values]
        for name, cells in zip(self._categories, batch.verbatim, strict=False):
            texts = Texts.of(cells)
            codes = [self._code(name, text, decimal) for text in texts.distinct]
            columns.append(self._spread(name, codes, texts))
        return Cells(
            [*self._numeric, *self._categories], self._categories, np.column_stack(columns)
        )

    def _code(self, name: str, text: str, decimal: str) -> float | None:
        """A category's index, NaN for an empty cell, or None for a new category."""
        codes = self._codes[name]
        if text in codes:
            return codes[text]
        if (number := notation.parse(text, decimal)) is None:
            return codes.get(escaped(text))
        [single] = single_precision(np.array([number]))
        return np.nan if np.isnan(single) else codes.get(category_of_number(single))

    def _spread(self, name: str, values: list[float | None], texts: Texts) -> Floats:
        """Each cell's value, given each text's. One that has none is empty, and is counted."""
        if unknown := [index for index, value in enumerate(values) if value is None]:
            self._unknown_cells[name] += int(np.isin(texts.indices, unknown).sum())
            examples = self._examples[name]
            examples |= dict.fromkeys(
                texts.distinct[i] for i in unknown[: EXAMPLES - len(examples)]
            )
        return single_precision(np.array(values, np.float64)).take(texts.indices)
