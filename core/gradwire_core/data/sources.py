"""Each file format as the same thing: a header, and batches of cells."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, Protocol

import pyarrow as pa
import pyarrow.csv

from gradwire_core.data.files import is_table, reading
from gradwire_core.data.layout import HEAD_BYTES, find_layout
from gradwire_core.data.limits import MAX_COLUMNS
from gradwire_core.errors import InputError

# How libraries report a damaged file.
FAULTS = (pa.ArrowException, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, RuntimeError)
BATCH_BYTES = 4 << 20

Opener = Callable[[], IO[bytes]]


class Source(Protocol):
    name: str
    columns: list[str]
    decimal: str
    remarks: int  # lines among the rows that were skipped, being of a single cell

    def batches(self, columns: list[str]) -> Iterator[list[pa.Array]]: ...


class TextSource:
    def __init__(self, name: str, opener: Opener) -> None:
        with opener() as stream:
            self._layout = find_layout(stream.read(HEAD_BYTES))
        self._opener = opener
        self.name = name
        self.columns = _column_names(self._layout.header)
        self.decimal = self._layout.decimal
        self.remarks = 0

    def batches(self, columns: list[str]) -> Iterator[list[pa.Array]]:
        # All as text: types guessed from the first batch need not hold in the next.
        conversion = pa.csv.ConvertOptions(
            include_columns=columns,
            column_types=dict.fromkeys(columns, pa.string()),
            check_utf8=False,
            strings_can_be_null=True,
            null_values=[""],
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self._layout.delimiter, newlines_in_values=True, invalid_row_handler=self._misfit
        )
        position = pa.csv.ReadOptions(
            column_names=self.columns,
            skip_rows=self._layout.header_lines,
            block_size=BATCH_BYTES,
            use_threads=False,  # so that errors have row numbers
        )
        with (
            self._opener() as stream,
            pa.csv.open_csv(stream, position, parsing, conversion) as rows,
        ):
            yield from (batch.columns for batch in rows)

    def _misfit(self, row: pa.csv.InvalidRow) -> str:
        is_blank = not row.text.replace(self._layout.delimiter, "").strip()
        if not is_blank and row.actual_columns > 1:
            return "error"
        self.remarks += not is_blank
        return "skip"


class ParquetSource:
    decimal = "."
    remarks = 0

    def __init__(self, name: str, opener: Opener) -> None:
        from pyarrow.parquet import ParquetFile

        self._file = partial(ParquetFile, pre_buffer=False)
        self._opener = opener
        with opener() as stream:
            self._stored = self._file(stream).schema_arrow.names
        self.name = name
        self.columns = _column_names(self._stored)

    def batches(self, columns: list[str]) -> Iterator[list[pa.Array]]:
        stored = [self._stored[self.columns.index(name)] for name in columns]
        with self._opener() as stream:
            for batch in self._file(stream).iter_batches(1 << 14, columns=stored):
                yield [_numbers_or_text(name, batch[name]) for name in stored]


def open_sources(path: Path) -> list[Source]:
    """The tables in a file: one, unless it is a zip archive."""
    openers: dict[str, Opener] = {str(path): partial(_open_file, path)}
    if path.suffix.lower() == ".zip":
        with reading(path, *FAULTS), zipfile.ZipFile(path) as archive:
            members = sorted(filter(is_table, archive.namelist()))
            if not members:
                raise InputError("it holds no CSV, TSV or Parquet file")
        openers = {f"{path}/{name}": partial(_open_member, path, name) for name in members}
    return [_source(name, opener) for name, opener in openers.items()]


def _source(name: str, opener: Opener) -> Source:
    with reading(name, *FAULTS):
        kind = ParquetSource if PurePath(name).suffix.lower() == ".parquet" else TextSource
        return kind(name, opener)


def _open_file(path: Path) -> Any:
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    return openers.get(path.suffix.lower(), pa.input_stream)(path)


def _open_member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # The file stays open until the member is closed.
        return archive.open(name)


def _numbers_or_text(name: str, cells: pa.Array) -> pa.Array:
    if pa.types.is_nested(cells.type):
        raise InputError(f"the column {name!r} holds lists or records: put it in data.drop")
    is_numeric = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    return cells if is_numeric else cells.cast(pa.string())


def _column_names(header: list[str]) -> list[str]:
    """Names without their padding. Empty and repeated ones are named as pandas names them."""
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"it has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}: save fewer"
        )
    names: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = stem = cell.strip() or f"Unnamed: {position}"
        while name.casefold() in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name.casefold()] = name
    return list(names.values())
