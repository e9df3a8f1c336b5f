"""One seed's choice among a table's rows, and what there is to say about it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gradwire_core.data.dataset import Description, Integers
from gradwire_core.data.names import listed
from gradwire_core.data.split import Split, sample, split
from gradwire_core.data.table import Table
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings


@dataclass(frozen=True)
class Selection:
    table: Table
    rows: Integers  # of the table
    parts: Split  # of those rows

    @classmethod
    def of(cls, table: Table, settings: DataSettings, seed: int) -> Self:
        rows = sample(table.labels, settings.sample, seed)
        return cls(table, rows, split(table.labels[rows], table.origins.take(rows), settings, seed))

    @property
    def training_rows(self) -> Integers:
        return self.rows[self.parts.train]

    def class_counts(self, part: Integers) -> dict[str, int]:
        return self.table.class_counts(self.rows[part])

    def require_two_classes_to_train(self) -> None:
        trained = [name for name, count in self.class_counts(self.parts.train).items() if count]
        if len(trained) < 2:
            raise InputError(
                f"the training rows have the single class {listed(trained)}, as the others come "
                "only later or in the test file: change data.time_column or data.test_path"
            )

    def group_sizes(self) -> dict[str, int]:
        """The training rows of each node's file or value, in the order of the nodes."""
        if (groups := self.table.origins.groups) is None:
            return {}
        sizes = zip(*np.unique_counts(groups[self.training_rows]), strict=True)
        return {self.table.group_names[group]: int(size) for group, size in sizes}

    def description(self) -> Description:
        table, (train, _, test) = self.table, map(self.class_counts, self.parts)
        is_stratified = table.origins.times is None and table.origins.in_test_file is None
        subjects = {
            "Too rare to have a test row" if is_stratified else "No test row": [
                name for name in test if not test[name]
            ],
            "No training row, so their test rows will count as errors": [
                name for name in train if not train[name]
            ],
            "The nodes are, in order": list(self.group_sizes()),
        }
        notes = (f"{subject}: {listed(names)}." for subject, names in subjects.items() if names)
        unsampled = len(table.labels) - len(self.rows)
        return replace(
            table.description,
            class_counts=table.class_counts(self.rows),
            dropped_rows=table.description.dropped_rows
            | ({"outside data.sample": unsampled} if unsampled else {}),
            notes=(*table.description.notes, *notes),
        )
