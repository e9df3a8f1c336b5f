"""CSV files that grow a row at a time, so that they can be watched while a run goes on."""

import csv
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Row = dict[str, Any]  # None is a figure that was not measured, and is left empty

# Text that a spreadsheet would run, unless it is only a number. Arrow reads these patterns too.
FORMULA = r"^\s*[-+=@]|^[\t\r]"
NUMBER = r"^\s*[-+]?[\d.,]*([eE][-+]?\d+)?\s*$"


def inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and re.match(FORMULA, cell) and not re.match(NUMBER, cell)
    return f"'{cell}" if is_formula else cell


class Table:
    def __init__(self, path: Path, columns: Sequence[str], keep_bytes: int = 0) -> None:
        self._path, self._columns = path, columns
        if keep_bytes:
            os.truncate(path, keep_bytes)
        else:
            self.append([{column: column for column in columns}], mode="w")

    def figures(self, columns: Sequence[str]) -> list[Row]:
        """Read numbers back, as they were written."""
        with self._path.open(newline="", encoding="utf-8") as file:
            rows = csv.DictReader(file)
            return [{name: json.loads(row[name] or "null") for name in columns} for row in rows]

    def append(self, rows: Iterable[Mapping[str, Any]], mode: str = "a") -> None:
        with self._path.open(mode, newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, self._columns, extrasaction="ignore", lineterminator="\n")
            writer.writerows({name: inert(cell) for name, cell in row.items()} for row in rows)


def total(rows: Iterable[Row], column: str) -> Any:
    """A sum of which any part was not measured was not measured."""
    values = [row[column] for row in rows]
    return None if None in values else sum(values)
