"""Each file format as the same thing: a header, and batches of cells."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, Protocol

import pyarrow as pa

from gradwire_core.data.batch import Batch
from gradwire_core.data.blocks import in_parallel
from gradwire_core.data.files import is_table, reading
from gradwire_core.data.names import column_names
from gradwire_core.data.text import Opener, TextSource
from gradwire_core.errors import InputError

# How libraries report a damaged file.
FAULTS = (
    OSError,
    pa.ArrowException,
    EOFError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
)
DECOMPRESSORS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, _: io.BufferedReader(pa.input_stream(path, "zstd")),
}


class Source(Protocol):
    name: str
    columns: list[str]
    decimal: str
    remarks: list[str]  # lines under the header that are not rows, such as units or a footnote

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        """The rows, given the names of the label and then of the features."""


class ParquetSource:
    def __init__(self, name: str, opener: Opener) -> None:
        from pyarrow.parquet import ParquetFile  # Text files need not wait for this import.

        self._file = partial(ParquetFile, pre_buffer=False)
        self._opener = opener
        with opener() as stream:
            self._stored = self._file(stream).schema_arrow.names
        self.name = name
        self.columns = column_names(self._stored)
        self.decimal = "."
        self.remarks: list[str] = []

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        stored = [self._stored[self.columns.index(name)] for name in columns]

        def convert(cells: pa.RecordBatch) -> Batch:
            features = [_numbers_or_text(name, cells[name]) for name in stored[1:]]
            return Batch.of(pa.record_batch([cells[stored[0]], *features], stored))

        with self._opener() as stream:
            yield from in_parallel(
                convert, self._file(stream).iter_batches(1 << 13, columns=stored)
            )


def open_sources(path: Path) -> list[Source]:
    """The tables in a file: one, unless it is a zip archive."""
    openers: dict[str, Opener] = {str(path): partial(_open_file, path)}
    if path.suffix.lower() == ".zip":
        with reading(path, FAULTS), zipfile.ZipFile(path) as archive:
            members = sorted(filter(is_table, archive.namelist()))
            if not members:
                raise InputError("it holds no CSV, TSV or Parquet file")
        openers = {f"{path}/{name}": partial(_open_member, path, name) for name in members}
    return [_source(name, opener) for name, opener in openers.items()]


def _source(name: str, opener: Opener) -> Source:
    with reading(name, FAULTS):
        kind = ParquetSource if PurePath(name).suffix.lower() == ".parquet" else TextSource
        return kind(name, opener)


def _open_file(path: Path) -> IO[bytes]:
    stream: IO[bytes] = DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb")
    return stream


def _open_member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # The file stays open until the member is closed.
        return archive.open(name)


def _numbers_or_text(name: str, cells: pa.Array) -> pa.Array:
    if pa.types.is_nested(cells.type):
        raise InputError(f"the column {name!r} holds lists or records: put it in data.drop")
    is_numeric = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    return cells.cast(pa.float64(), safe=False) if is_numeric else cells
