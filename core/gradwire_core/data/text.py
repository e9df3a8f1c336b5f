"""Delimited text, cut into blocks of whole rows that Arrow parses side by side."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gradwire_core.data.batch import Batch
from gradwire_core.data.blocks import in_parallel
from gradwire_core.data.layout import HEAD_BYTES, as_text, find_layout
from gradwire_core.data.names import column_names
from gradwire_core.errors import InputError

BLOCK_BYTES = 1 << 20

Opener = Callable[[], IO[bytes]]


class TextSource:
    def __init__(self, name: str, opener: Opener) -> None:
        with opener() as stream:
            self._layout = find_layout(stream.read(HEAD_BYTES))
        self._opener = opener
        # Only a hint, for speed: a number has the same value whether it is read as one or as text.
        self._wordy: set[str] = set()
        self.name = name
        self.columns = column_names(self._layout.header)
        self.decimal = self._layout.decimal
        self.remarks = list(self._layout.units)

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        self._wordy.add(columns[0])
        with self._opener() as stream:
            stream.read(self._layout.rows_start)
            for batches in in_parallel(partial(self._parse, columns), _whole_rows(stream)):
                yield from batches

    def _parse(self, columns: list[str], block: bytes) -> list[Batch]:
        types = {name: pa.string() if name in self._wordy else pa.float64() for name in columns}
        try:
            cells = self._read(block, types)
        except pa.ArrowInvalid:
            block = as_text(block).encode()  # Arrow hands over a misfit only if it is UTF-8.
            cells = self._read(block, dict.fromkeys(columns, pa.string()), lenient=True)
            typed = [self._as_numbers(name, cells[name]) for name in columns[1:]]
            cells = pa.table([cells[0], *typed], columns)
        return [Batch.of(part) for part in cells.to_batches() if len(part)]

    def _read(self, block: bytes, types: dict[str, pa.DataType], lenient: bool = False) -> pa.Table:
        misfits: list[pa.csv.InvalidRow] = []

        def set_aside(row: pa.csv.InvalidRow) -> str:
            misfits.append(row)
            return "skip"

        cells = pa.csv.read_csv(
            pa.BufferReader(block),
            pa.csv.ReadOptions(column_names=self.columns, block_size=len(block), use_threads=False),
            pa.csv.ParseOptions(
                delimiter=self._layout.delimiter,
                newlines_in_values=True,
                invalid_row_handler=set_aside if lenient else None,
            ),
            pa.csv.ConvertOptions(
                include_columns=list(types),
                column_types=types,
                check_utf8=False,
                decimal_point=self.decimal,
                null_values=["", "NA", "?"],
                strings_can_be_null=True,
            ),
        )
        self.remarks += filter(None, map(self._remark, misfits))
        return cells

    def _remark(self, row: pa.csv.InvalidRow) -> str:
        """The text of a line that is not a row of the table, or a refusal if it could be one."""
        text: str = row.text.strip(f" \t{self._layout.delimiter}")
        if text and (row.actual_columns > 1 or "\n" in text):
            raise InputError(
                f"the header has {row.expected_columns} cells, and this row has "
                f"{row.actual_columns}: {row.text[:200]!r}. Correct or remove it"
            )
        return text

    def _as_numbers(self, name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """The cells as numbers if all are plain ones, and otherwise as they are."""
        text = cells
        if self.decimal == ",":  # A point is then no decimal mark, and has to fail the cast.
            text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
        try:
            return pc.ascii_trim_whitespace(text).cast(pa.float64())
        except pa.ArrowInvalid:
            # Text is quick to read only where it repeats, unlike numbers with a stray word.
            if 10 * len(cells.unique()) < len(cells):
                self._wordy.add(name)
            return cells


def _whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    while block := stream.read(BLOCK_BYTES):
        parts = [block, stream.readline()]
        quotes = sum(part.count(b'"') for part in parts if b'"' in part)
        while quotes % 2 and (line := stream.readline()):  # a line break within a cell
            parts.append(line)
            quotes += line.count(b'"')
        yield b"".join([*parts, b"\n"])
