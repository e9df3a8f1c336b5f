"""How a delimited text file is laid out, judged from its beginning."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gradwire_core.data import notation
from gradwire_core.data.known import standard_header
from gradwire_core.data.names import fold, numbered_columns
from gradwire_core.errors import InputError

HEAD_BYTES = 1 << 20
# Of equal candidates the first wins: decimal commas can pass for delimiters, but not the reverse.
DELIMITERS = "\t;|,"
_HEAD_ROWS = 500

# Names for the columns of a file that has no header. Of several, the one of its width is taken.
Headers = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    header: list[str]
    rows_start: int  # in bytes, after the header and any title above it
    has_units: bool = False  # a line of them under the header
    has_quotes: bool = True  # or else a quotation mark is a character like any other


class _Row(NamedTuple):
    cells: list[str]
    filled: int
    first_line: int
    last_line: int


def as_text(data: bytes) -> str:
    """Bytes that are not UTF-8 become escapes, so that different texts stay different."""
    return data.decode("utf-8-sig", errors="backslashreplace")


def find_layout(head: bytes, headers: Headers) -> Layout:
    if b"\0" in head:
        raise InputError(
            "it has NUL bytes, as UTF-16 text, a workbook and other binary data do: save it as "
            "CSV UTF-8. A packet capture must first be turned into a table of flows"
        )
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
    first, body = rows[start], [row.cells for row in rows[start + 1 :]]
    lines = head.splitlines(keepends=True)
    if _is_data(first.cells, body, headers):
        body = [row.cells for row in rows]
        # The first rows may be as empty as a title.
        sparse = (
            r for r in rows[:start] if len(r.cells) == width and any(map(_is_number, r.cells))
        )
        first = next(sparse, first)
        header, has_units = _names_for(first.cells, headers), False
        lines_before = first.first_line - 1
    else:
        header, has_units = _aligned(first.cells, body, width), _starts_with_units(body)
        lines_before = rows[start + has_units].last_line
    decimal = notation.decimal_mark(dict.fromkeys(itertools.chain(*body)), delimiter)
    return Layout(delimiter, decimal, header, sum(map(len, lines[:lines_before])), has_units)


def _rows(text: str, delimiter: str) -> list[_Row]:
    """The first rows that have more than one cell filled."""
    if delimiter not in text:
        return []
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    rows, lines_read = [], 0
    try:
        for cells in reader:
            if (filled := sum(bool(cell.strip()) for cell in cells)) > 1:
                rows.append(_Row(cells, filled, lines_read + 1, reader.line_num))
            lines_read = reader.line_num
            if len(rows) == _HEAD_ROWS:
                break
    except csv.Error:  # An endless cell, as when the delimiter is another.
        pass
    return rows


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row.cells) for row in reversed(rows))
    return widths.most_common(1)[0] if rows else (0, 0)


def _is_number(cell: str) -> bool:
    return cell.rstrip()[-1:].isdigit() and notation.is_almost_a_number(cell)


def _words_over_numbers(cells: list[str], below: list[str]) -> int:
    return sum(
        notation.parse(cell, ".") is None
        and not notation.is_almost_a_number(cell)
        and notation.is_almost_a_number(other)
        for cell, other in zip(cells, below, strict=False)
    )


def _is_data(cells: list[str], body: list[list[str]], headers: Headers) -> bool:
    """Whether the first line is a row like the others, and no header."""
    numbers = list(filter(_is_number, cells))
    names, given = set(map(fold, cells)), {fold(name) for header in headers for name in header}
    # pandas names columns 0, 1, 2 and so on when it is given no names.
    counts_up = len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]
    if names & {"label", "class", "target"} or (counts_up and not given):
        return False
    if 2 * len(numbers) >= len(cells):
        return True
    if any(_words_over_numbers(cells, row) for row in body[:20]):
        return False
    return bool(numbers and body) or (bool(given) and given.isdisjoint(names))


def _names_for(row: list[str], headers: Headers) -> list[str]:
    if fitting := next((header for header in headers if len(header) == len(row)), None):
        return list(fitting)
    if headers:
        raise InputError(
            f"it has no header, and its rows have {len(row)} cells where {len(headers[0])} columns "
            "are named: add a first line that names the columns, or correct data.columns"
        )
    return standard_header(row) or numbered_columns(len(row))


def _starts_with_units(body: list[list[str]]) -> bool:
    """Whether the first row has no numbers, and only dashes or words over the next row's."""
    if len(body) < 2 or any(map(notation.is_almost_a_number, body[0])):
        return False
    is_ruled = {cell.strip() for cell in body[0]} - {""} == {"-"}
    return is_ruled or _words_over_numbers(*body[:2]) > 1


def _aligned(header: list[str], body: list[list[str]], width: int) -> list[str]:
    """Allow for a delimiter that ends only the header or only the rows, and for R's row names."""
    if len(header) == width - 1:
        if not any(cells[-1].strip() for cells in body if len(cells) == width):
            return [*header, ""]
        if len({cells[0] for cells in body}) == len(body):
            return ["", *header]
    return header if any(header[width:]) else header[:width]
