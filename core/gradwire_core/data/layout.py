"""How a delimited text file is laid out, judged from its beginning."""

import csv
import io
import itertools
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from gradwire_core.data import notation
from gradwire_core.errors import InputError

HEAD_BYTES = 1 << 20
# Of equal candidates the first wins: decimal commas can pass for delimiters, but not the reverse.
DELIMITERS = "\t;|,"
_HEAD_ROWS = 500


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    header: list[str]
    units: list[str]  # the line of units under the header, if there is one
    rows_start: int  # in bytes, after the header and any title above it


class _Row(NamedTuple):
    cells: list[str]
    filled: int
    last_line: int


def as_text(data: bytes) -> str:
    """Bytes that are not UTF-8 become escapes, so that different texts stay different."""
    return data.decode("utf-8-sig", errors="backslashreplace")


def find_layout(head: bytes) -> Layout:
    if b"\0" in head:
        raise InputError(
            "this is UTF-16 text, a workbook or other binary data: save it as CSV UTF-8. "
            "A packet capture must first be turned into a table of labelled flows"
        )
    if head.startswith(b"#separator"):
        raise InputError("this is a Zeek log: convert it to CSV, with a header and a label column")
    text = as_text(head)
    candidates = {delimiter: _rows(text, delimiter) for delimiter in DELIMITERS}
    delimiter = max(candidates, key=lambda delimiter: _usual_width(candidates[delimiter])[1])
    rows = candidates[delimiter]
    if not rows:
        raise InputError(
            "there is no table in it: it needs a header and rows, with commas, semicolons, "
            "tabs or bars between the cells"
        )
    # A title may be padded to the table's width, but it fills only a cell or two.
    width, fullest = _usual_width(rows)[0], max(row.filled for row in rows)
    start = next(n for n, row in enumerate(rows) if 2 * row.filled > min(width, fullest))
    header, body = rows[start], [row.cells for row in rows[start + 1 :]]
    if _is_data(header.cells):
        raise InputError(
            f"it has no header (line {header.last_line} holds mostly numbers): "
            "add a first line that names the columns"
        )
    decimal = notation.decimal_mark(dict.fromkeys(itertools.chain(*body)), delimiter)
    units = rows[start + 1 : start + 2] if len(body) > 1 and _are_units(*body[:2]) else []
    lines = head.splitlines(keepends=True)[: [header, *units][-1].last_line]
    return Layout(
        delimiter,
        decimal,
        header=_aligned(header.cells, body, width),
        units=[delimiter.join(row.cells) for row in units],
        rows_start=sum(map(len, lines)),
    )


def _rows(text: str, delimiter: str) -> list[_Row]:
    """The first rows that have more than one cell filled."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    rows = []
    try:
        for cells in reader:
            if (filled := sum(bool(cell.strip()) for cell in cells)) > 1:
                rows.append(_Row(cells, filled, reader.line_num))
            if len(rows) == _HEAD_ROWS:
                break
    except csv.Error:  # An endless cell, as when the delimiter is another.
        pass
    return rows


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row.cells) for row in reversed(rows))
    return widths.most_common(1)[0] if rows else (0, 0)


def _is_data(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if cell[-1:].isdigit() and notation.is_almost_a_number(cell)]
    # pandas names columns 0, 1, 2 and so on when it is given no names.
    are_names = len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]
    return 2 * len(numbers) >= len(cells) and not are_names


def _are_units(cells: list[str], below: list[str]) -> bool:
    """Whether a row has no numbers, and words over several of the next row's."""
    words_over_numbers = sum(
        notation.parse(cell, ".") is None and notation.is_almost_a_number(other)
        for cell, other in zip(cells, below, strict=False)
    )
    return words_over_numbers > 1 and not any(map(notation.is_almost_a_number, cells))


def _aligned(header: list[str], body: list[list[str]], width: int) -> list[str]:
    """Allow for a delimiter that ends only the header or only the rows, and for R's row names."""
    if len(header) == width - 1:
        if not any(cells[-1].strip() for cells in body if len(cells) == width):
            return [*header, ""]
        if len({cells[0] for cells in body}) == len(body):
            return ["", *header]
    return header if any(header[width:]) else header[:width]
