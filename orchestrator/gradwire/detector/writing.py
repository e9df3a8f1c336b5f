"""Answers as CSV or Parquet."""

from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from gradwire.detector.answers import Answers
from gradwire.results.tables import FORMULA, NUMBER
from gradwire_core.data.blocks import in_parallel

_CONTROL = r"[\x00-\x1f\x7f-\x9f]"


def write_file(answers: Answers, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        with pa.parquet.ParquetWriter(path, answers.schema) as writer:
            for batch in answers:
                writer.write(batch)
    else:
        with pa.output_stream(path) as stream:  # compressed, if its name says so
            write_csv(answers, stream)


def write_csv(answers: Answers, stream: IO[bytes]) -> None:
    is_terminal = stream.isatty()

    def as_text(cells: pa.Array) -> pa.Array:
        """A spreadsheet must not take it for a formula, nor a terminal for a command."""
        if cells.type != pa.string():
            return cells
        if is_terminal:
            cells = pc.replace_substring_regex(cells, _CONTROL, "?")
        is_formula = pc.and_not(
            pc.match_substring_regex(cells, FORMULA), pc.match_substring_regex(cells, NUMBER)
        )
        return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)

    def lines(batch: pa.RecordBatch, with_header: bool = False) -> pa.Buffer:
        text = pa.BufferOutputStream()
        table = pa.table([*map(as_text, batch.columns)], names)
        pa.csv.write_csv(table, text, pa.csv.WriteOptions(include_header=with_header))
        return text.getvalue()

    names = as_text(pa.array(answers.schema.names)).to_pylist()
    body = in_parallel(lines, answers)
    first = next(body, b"")  # An early refusal then leaves no header behind.
    stream.write(lines(pa.RecordBatch.from_pylist([], answers.schema), with_header=True))
    stream.write(first)
    for text in body:
        stream.write(text)
