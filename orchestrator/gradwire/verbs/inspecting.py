"""`inspect`: how a data file will be read, before any training. It writes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.settings.layers import Argument, Layers, Location
from gradwire.words import aligned, printable
from gradwire_core.data.classes import require_two_classes
from gradwire_core.data.clean import clean
from gradwire_core.data.encoder import count_features, fit_columns
from gradwire_core.data.files import find_inputs
from gradwire_core.data.prepare import check_settings
from gradwire_core.data.selection import Selection
from gradwire_core.errors import InputError

if TYPE_CHECKING:
    from gradwire_core.data.table import Table


@dataclass(frozen=True)
class Inspection:
    """Printing it gives the report for people, and `dataclasses.asdict` that of `--json`."""

    rows: int  # as read
    label: str
    classes: dict[str, int]  # as read
    features: list[str]  # the columns kept
    dropped: dict[str, str]  # column -> reason
    recognised_as: str | None
    benign: str | None
    categories: dict[str, int]  # how many, in each feature that holds text
    dropped_rows: dict[str, int]  # reason -> count
    classes_used: dict[str, int]
    notes: list[str]
    test_files: list[str]
    parts: dict[str, dict[str, int]] = field(default_factory=dict)  # each one's classes
    nodes: dict[str, int] = field(default_factory=dict)  # training rows, by file or by value
    encoded_features: int | None = None
    problem: str | None = None  # why it cannot train alone

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        known_as = f" of {self.recognised_as}" if self.recognised_as else ""
        benign = (
            f'"{self.benign}" is benign'
            if self.benign
            else "no class is known to be benign: set data.benign"
        )
        yield f'{self.rows:,} rows{known_as}. The label is "{self.label}", and {benign}.'
        if self.test_files:
            yield f"The test rows are those of {', '.join(self.test_files)}."
        counts = {"read": self.classes, "used": self.classes_used, **self.parts}
        yield from _table(
            ["class", *counts],
            [[name, *(part.get(name, 0) for part in counts.values())] for name in self.classes],
        )
        yield from _table(["node", "training rows"], [*map(list, self.nodes.items())])
        yield from _table(["dropped column", "reason"], [*map(list, self.dropped.items())])
        yield from _table(["dropped rows", "count"], [*map(list, self.dropped_rows.items())])
        encoded = f", {self.encoded_features:,} once encoded" if self.encoded_features else ""
        yield from ("", f"{len(self.features):,} features{encoded}:")
        yield ", ".join(
            f"{name} (categories: {self.categories[name]})" if name in self.categories else name
            for name in self.features
        )
        problem = [f"It cannot train alone: {self.problem}."] if self.problem else []
        if remarks := [*self.notes, *problem]:
            yield from ("", *remarks)


def inspect(file: Location, *arguments: Argument, **settings: Any) -> Inspection:
    """Read a file, a folder or a glob as a run would. The other arguments are those of `run`."""
    from gradwire_core.data.read import read_table  # Other verbs need not wait for pyarrow.

    experiment = Layers.parse([*arguments, settings, {"data.path": Path(file)}]).experiment()
    data = experiment.data
    check_settings(data)
    inputs = find_inputs(Path(file), data.test_path)
    table = clean(read_table(inputs, "", data), data, least_classes=1)
    found = _as_read(table, [test.name for test in inputs.test])
    try:
        require_two_classes(table)
        selection = Selection.of(table, data, experiment.seed)
        selection.require_two_classes_to_train()
    except InputError as problem:  # It may still be one file of a folder, or one site of several.
        return replace(found, problem=str(problem))
    description = selection.description()
    return replace(
        found,
        dropped_rows=description.dropped_rows,
        classes_used=description.class_counts,
        notes=list(description.notes),
        parts={
            name: selection.class_counts(rows) for name, rows in selection.parts._asdict().items()
        },
        nodes=selection.group_sizes(),
        encoded_features=count_features(*fit_columns(table, selection.training_rows)),
    )


def _as_read(table: "Table", test_files: list[str]) -> Inspection:
    description = table.description
    return Inspection(
        rows=description.rows_read,
        label=description.label,
        classes=description.class_counts_read,
        features=table.columns,
        dropped=description.dropped_columns,
        recognised_as=description.recognised_as,
        benign=None if table.benign is None else table.classes[table.benign],
        categories={name: len(values) for name, values in table.categories.items()},
        dropped_rows=description.dropped_rows,
        classes_used=table.class_counts(),
        notes=list(description.notes),
        test_files=test_files,
    )


def _table(header: list[str], rows: list[list[Any]]) -> Iterator[str]:
    """After an empty line, with numbers to the right. With no rows, nothing."""
    if not rows:
        return
    texts = [header, *([f"{c:,}" if isinstance(c, int) else c for c in row] for row in rows)]
    yield from ("", *aligned(texts, left=sum(isinstance(cell, str) for cell in rows[0])))
