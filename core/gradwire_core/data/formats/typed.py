"""Formats whose cells have types: Parquet, JSON lines, and pandas frames."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet

from gradwire_core.data.blocks import BLOCK_CELLS, in_parallel
from gradwire_core.data.formats.batch import Batch
from gradwire_core.data.formats.layout import as_text
from gradwire_core.data.formats.source import BLOCK_BYTES, Opener, Source
from gradwire_core.data.names import check_width, column_names
from gradwire_core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class TypedSource(Source):
    """A record's fields are columns such as `flow.bytes`."""

    def __init__(self, name: str, schemas: list[pa.Schema]) -> None:
        fields = [field for schema in schemas for field in _flat_fields(schema)]
        stored = list(dict.fromkeys(field.name for field in fields))
        super().__init__(name, stored)
        self._stored = dict(zip(self.columns, stored, strict=True))
        lists = {field.name for field in fields if pa.types.is_nested(field.type)}
        self.nested = {name for name in self.columns if self._stored[name] in lists}

    @abstractmethod
    def _tables(self, needed: list[str]) -> Iterator[pa.Table]:
        """The rows in order, with at least those of the needed columns that they have."""

    def batches(self, features: list[str], verbatim: list[str]) -> Iterator[Batch]:
        if nested := self.nested.intersection([*features, *verbatim]):
            raise InputError(f"the column {min(nested)!r} holds lists, which cannot be used")

        stored = {name: self._stored.get(name, name) for name in (*features, *verbatim)}

        def convert(table: pa.Table) -> Batch:
            while any(map(pa.types.is_struct, table.schema.types)):
                table = table.flatten()
            present = dict(zip(table.column_names, table.columns, strict=True))
            absent = pa.chunked_array([pa.nulls(len(table))])
            cells = {
                name: present.get(field, absent).combine_chunks() for name, field in stored.items()
            }
            typed = [_numbers_or_text(cells[name]) for name in features]
            return Batch.of(typed, [cells[name] for name in verbatim])

        return in_parallel(convert, filter(len, self._tables([*stored.values()])))

    @property
    def _batch_rows(self) -> int:
        return max(1, 2 * BLOCK_CELLS // len(self.columns))


class FrameSource(TypedSource):
    def __init__(self, name: str, frame: "pd.DataFrame") -> None:
        # A column of objects may mix numbers and words.
        columns = [c.astype("string") if c.dtype == object else c for _, c in frame.items()]
        names = column_names([str(name) for name in frame.columns])
        self._table = pa.table(list(map(pa.array, columns)), names)
        super().__init__(name, [self._table.schema])

    def _tables(self, needed: list[str]) -> Iterator[pa.Table]:
        step = self._batch_rows
        return (self._table.slice(start, step) for start in range(0, len(self._table), step))


class ParquetSource(TypedSource):
    def __init__(self, name: str, opener: Opener) -> None:
        with opener() as stream:
            super().__init__(name, [pa.parquet.read_schema(stream)])
        self._opener = opener

    def _tables(self, needed: list[str]) -> Iterator[pa.Table]:
        with self._opener() as stream:
            file = pa.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 16)
            yield from map(pa.table, file.iter_batches(self._batch_rows, columns=needed))


class JsonLinesSource(TypedSource):
    def __init__(self, name: str, opener: Opener, head: bytes) -> None:
        if head.lstrip().startswith(b"["):
            raise InputError("it holds one JSON array: write one record on each line")
        # Before Arrow makes a whole column of every key.
        check_width(len(set(re.findall(rb'[{,] ?"([^"]*)":', head))))
        self._opener = opener
        # A record may leave out any field, so only the whole file shows its columns.
        super().__init__(name, [table.schema for table in self._tables([])])

    def may_lack(self, lacking: list[str], needed: list[str]) -> bool:
        return 2 * len(lacking) < len(needed)  # With more gone, it is another kind of record.

    def _tables(self, needed: list[str]) -> Iterator[pa.Table]:
        with self._opener() as stream:
            blocks = iter(lambda: stream.read(BLOCK_BYTES) + stream.readline(), b"")
            yield from in_parallel(_parse_json, filter(bytes.strip, blocks))


def _parse_json(block: bytes) -> pa.Table:
    def read(**options: Any) -> pa.Table:
        whole = pa.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        return pa.json.read_json(pa.BufferReader(block), whole, pa.json.ParseOptions(**options))

    try:
        table = read()
    except pa.ArrowInvalid:  # Arrow wants one type in a column, so a stray word stops it.
        lines = filter(str.strip, as_text(block).split("\n"))
        return pa.Table.from_struct_array(_as_texts(list(lines)))
    if any(pa.types.is_timestamp(field.type) for field in _flat_fields(table.schema)):
        return read(explicit_schema=pa.schema(map(_with_dates_as_written, table.schema)))
    return table


def _with_dates_as_written(field: pa.Field) -> pa.Field:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_with_dates_as_written, field.type)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _as_texts(lines: list[str]) -> pa.StructArray:
    try:
        records = [
            json.loads(line, parse_int=str, parse_float=str, parse_constant=str) for line in lines
        ]
    except json.JSONDecodeError as error:
        raise InputError(
            f"{error.doc[:200]!r} is not a whole JSON record: write one record on each line"
        ) from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError("it holds JSON other than records: write one record on each line")
    return pa.array(records)


def _flat_fields(schema: pa.Schema) -> Iterator[pa.Field]:
    for field in schema:
        yield from _flat_fields(field.flatten()) if pa.types.is_struct(field.type) else [field]


def _numbers_or_text(cells: pa.Array) -> pa.Array:
    is_numeric = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    return cells.cast(pa.float64(), safe=False) if is_numeric else cells
