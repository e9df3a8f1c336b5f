"""CSV files that grow a row at a time, so that they can be watched while a run goes on."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Row = dict[str, Any]  # None is a figure that was not measured, and is left empty


class Table:
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path, self._columns = path, columns
        self.append([{column: column for column in columns}], mode="w")

    def append(self, rows: Iterable[Mapping[str, Any]], mode: str = "a") -> None:
        with self._path.open(mode, newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, self._columns, extrasaction="ignore", lineterminator="\n")
            writer.writerows(rows)


def total(rows: Iterable[Row], column: str) -> Any:
    """A sum of which any part was not measured was not measured."""
    values = [row[column] for row in rows]
    return None if None in values else sum(values)
