"""Delimited text, cut into blocks of whole rows that Arrow parses side by side."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from gradwire_core.data import notation
from gradwire_core.data.blocks import in_parallel
from gradwire_core.data.formats.batch import Batch, Texts
from gradwire_core.data.formats.layout import Layout, as_text
from gradwire_core.data.formats.source import BLOCK_BYTES, Opener, Source
from gradwire_core.errors import InputError

LONGEST_ROW_LINES = 10_000
# Only for speed: `notation` knows these and more.
_EMPTY = ["", "NA", "?", "-"]
_EMPTY_CELL = f"^({'|'.join(map(re.escape, _EMPTY))})$"
_REMARKS = "lines of text"


class TextSource(Source):
    def __init__(self, name: str, opener: Opener, layout: Layout) -> None:
        super().__init__(name, layout.header)
        self.decimal = layout.decimal
        self.skipped[_REMARKS] += layout.has_units
        self._opener, self._layout = opener, layout
        # Only a hint, for speed: a number has the same value whether it is read as one or as text.
        self._wordy: set[str] = set()

    def batches(self, features: list[str], verbatim: list[str]) -> Iterator[Batch]:
        with self._opener() as stream:
            stream.read(self._layout.rows_start)
            parse = partial(self._parse, features, verbatim)
            for batch, skipped in in_parallel(parse, self._blocks(stream)):
                self.skipped += skipped
                if batch:
                    yield batch

    def _blocks(self, stream: IO[bytes]) -> Iterator[bytes]:
        while block := stream.read(BLOCK_BYTES):
            parts = [block, stream.readline()]
            quotes = sum(part.count(b'"') for part in parts if b'"' in part)
            while quotes % 2 and len(parts) < LONGEST_ROW_LINES and (line := stream.readline()):
                parts.append(line)  # a line break within a cell
                quotes += line.count(b'"')
            block = b"".join([*parts, b"\n"])
            if quotes % 2 and self._layout.has_quotes:
                _refuse_open_quote(as_text(block), self._layout.delimiter)
            yield block

    def _parse(
        self, features: list[str], verbatim: list[str], block: bytes
    ) -> tuple[Batch | None, Counter[str]]:
        names, wordy = list(dict.fromkeys([*verbatim, *features])), set(self._wordy)
        skipped: Counter[str] = Counter()
        try:
            cells = self._read(block, names, numeric=set(features).difference(verbatim, wordy))
        except pa.ArrowInvalid:
            block = as_text(block).encode()  # Arrow hands over a misfit only if it is UTF-8.
            cells = self._read(block, names, misfits=skipped)
        if len(cells):
            empty, headers = self._empty_rows(cells, block), _repeated_headers(cells)
            skipped.update(
                {"empty lines": int(empty.sum()), "repeated headers": int(headers.sum())}
            )
            if (unwanted := empty | headers).any():
                cells = cells.filter(~unwanted)
        if not len(cells):
            return None, skipped
        columns = dict(zip(names, cells.combine_chunks().to_batches()[0].columns, strict=True))
        typed = [columns[n] if n in wordy else self._as_numbers(n, columns[n]) for n in features]
        return Batch.of(typed, [columns[name] for name in verbatim]), skipped

    def _read(
        self,
        block: bytes,
        names: list[str],
        numeric: set[str] | None = None,
        misfits: Counter[str] | None = None,
    ) -> pa.Table:
        """Given `misfits`, lines that cannot be rows are counted there, and are no error."""
        lines: list[pa.csv.InvalidRow] = []

        def set_aside(row: pa.csv.InvalidRow) -> str:
            lines.append(row)
            return "skip"

        cells = pa.csv.read_csv(
            pa.BufferReader(block),
            pa.csv.ReadOptions(column_names=self.columns, block_size=len(block), use_threads=False),
            pa.csv.ParseOptions(
                delimiter=self._layout.delimiter,
                quote_char=self._layout.has_quotes and '"',
                newlines_in_values=True,
                invalid_row_handler=None if misfits is None else set_aside,
            ),
            pa.csv.ConvertOptions(
                include_columns=names,
                column_types=dict.fromkeys(names, pa.string())
                | dict.fromkeys(numeric or (), pa.float64()),
                check_utf8=False,
                decimal_point=self.decimal,
                null_values=_EMPTY,
            ),
        )
        if misfits is not None:
            misfits.update(map(self._kind_of_misfit, lines))
        return cells

    def _kind_of_misfit(self, row: pa.csv.InvalidRow) -> str:
        """A line that could be a damaged row is refused."""
        text: str = row.text.strip(f" \t{self._layout.delimiter}")
        if text and (row.actual_columns > 1 or "\n" in text):
            raise InputError(
                f"the header has {row.expected_columns} cells, and this row has "
                f"{row.actual_columns}: {row.text[:200]!r}. Correct or remove it"
            )
        return _REMARKS if text else "empty lines"

    def _empty_rows(self, cells: pa.Table, block: bytes) -> NDArray[np.bool]:
        """Those with nothing in any column, whether or not it was asked for."""
        if not all(
            column.null_count or (column.type == pa.string() and _blank(column).any())
            for column in cells.itercolumns()
        ):
            return np.zeros(len(cells), np.bool)
        whole = self._read(as_text(block).encode(), self.columns, misfits=Counter())
        return np.asarray(np.all([*map(_blank, whole.itercolumns())], axis=0))

    def _as_numbers(self, name: str, cells: pa.Array) -> pa.Array:
        """The cells as numbers if all are plain ones, and otherwise as they are."""
        if cells.type == pa.float64():
            return cells
        text = pc.ascii_trim_whitespace(cells)
        if self.decimal == ",":  # A point is then no decimal mark, and has to fail the cast.
            text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64())
        with suppress(pa.ArrowInvalid):
            return pc.replace_substring_regex(text, _EMPTY_CELL, "nan").cast(pa.float64())
        # Text is slow to read where it is mostly different numbers, with a stray word among them.
        is_text = all(
            notation.parse(t, self.decimal) is None for t in Texts.of(cells[:20]).distinct
        )
        if is_text or 10 * len(cells.unique()) < len(cells):
            self._wordy.add(name)
        return cells


def _blank(cells: pa.ChunkedArray) -> NDArray[np.bool]:
    lengths = pc.binary_length(pc.ascii_trim_whitespace(cells.combine_chunks()))
    return np.asarray(np.from_dlpack(lengths) == 0)


def _repeated_headers(cells: pa.Table) -> NDArray[np.bool]:
    """One cell does not mark a header: a column `Attack` may have a class `Attack`."""
    headers = np.full(len(cells), pa.float64() not in cells.schema.types)
    for name in cells.column_names[:2]:
        if headers.any():
            headers &= Texts.of(cells[name].combine_chunks()).match(name)
    return headers


def _refuse_open_quote(text: str, delimiter: str) -> None:
    """It would swallow the rows after it. One within a cell, as in `5" disk`, does no harm."""
    rows = csv.reader(io.StringIO(f"{text}end", newline=""), delimiter=delimiter)
    try:
        is_closed = deque(rows, maxlen=1)[0] == ["end"]
    except csv.Error:  # an endless cell
        is_closed = False
    if not is_closed:
        line = next(line for line in reversed(text.splitlines()) if line.count('"') % 2)
        raise InputError(f"a quotation mark is never closed: {line[:200]!r}. Correct or remove it")
