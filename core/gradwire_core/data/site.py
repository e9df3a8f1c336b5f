"""A node's own file. It is read, split and encoded where it lies, and never uploaded."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gradwire_core.data.clean import clean
from gradwire_core.data.dataset import Part
from gradwire_core.data.encoder import encode, fit
from gradwire_core.data.files import find_inputs
from gradwire_core.data.read import read_table
from gradwire_core.data.selection import Selection
from gradwire_core.data.split import oversample
from gradwire_core.data.survey import ClassRows, Number, Survey
from gradwire_core.schema.data import DataSettings


class Site:
    def __init__(self, path: Path, settings: DataSettings, seed: int) -> None:
        # Which class is benign is settled among all sites: this one may lack it.
        settings = settings.model_copy(update={"path": path, "task": "multiclass", "benign": None})
        inputs = find_inputs(path, test_path=None)  # The coordinator never chooses a site's files.
        table = read_table(inputs, inputs.digest(), settings)
        self._table = table = clean(table, settings, least_classes=1)
        selection = Selection.of(table, settings, seed)
        self._rows, parts = selection.rows, selection.parts
        labels = table.labels[self._rows]
        train = oversample(parts.train, labels, seed) if settings.oversample else parts.train
        self._parts = parts._replace(train=train)
        counts = {
            part: selection.class_counts(rows)
            for part, rows in (parts._asdict() | {"oversampled": train}).items()
        }

        own = fit(table, selection.training_rows, settings.scaler)
        numbers = zip(
            *(own["numbers"][k] for k in ("columns", "fill", "center", "scale")), strict=True
        )
        self.survey = Survey(
            sha256=table.description.sha256,
            recognised_as=table.description.recognised_as,
            label=table.description.label,
            numbers={
                name: Number(fill=fill, center=center, spread=1 / scale if scale else 0)
                for name, fill, center, scale in numbers
            },
            categories={fitted["column"]: fitted["values"] for fitted in own["categories"]},
            classes={
                name: ClassRows(**{part: counts[part][name] for part in counts})
                for name in table.classes
            },
            dropped_columns=table.description.dropped_columns,
            dropped_rows=selection.description().dropped_rows,
        )

    def encode(self, agreed: str, class_of: Sequence[int]) -> dict[str, Part]:
        """The three parts under the agreed encoder, which comes as JSON."""
        encoder, table = json.loads(agreed), self._table
        texts = [fitted["column"] for fitted in encoder["categories"]]
        spelling = {name.casefold(): name for name in [*encoder["numbers"]["columns"], *texts]}
        columns = {name: spelling.get(name.casefold(), name) for name in table.columns}
        # A text column that is empty here was taken for numbers.
        categories: dict[str, list[str]] = {name: [] for name in texts} | {
            columns[n]: v for n, v in table.categories.items()
        }
        table = replace(table, columns=list(columns.values()), categories=categories)
        features = np.concatenate([*encode(encoder, table, self._rows)])
        labels = np.array(class_of, np.int64)[table.labels[self._rows]]
        return {name: Part(features, labels, rows) for name, rows in self._parts._asdict().items()}
