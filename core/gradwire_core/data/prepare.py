"""From the data settings to a `Dataset`.

Two steps are cached: the cleaned table, which every seed shares, and each seed's encoded rows.
"""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gradwire_core.data import synthetic
from gradwire_core.data.cache import cached
from gradwire_core.data.classes import require_two_classes
from gradwire_core.data.clean import clean
from gradwire_core.data.dataset import Dataset, Description, array_file, save
from gradwire_core.data.encoder import encode, fit
from gradwire_core.data.files import Inputs, find_inputs
from gradwire_core.data.selection import Selection
from gradwire_core.data.split import oversample
from gradwire_core.data.table import Table
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings

# A setting that is in neither of these is taken to change the table.
AFTER_THE_DATASET = {"partition", "alpha"}
AFTER_THE_TABLE = {"sample", "test", "validation", "scaler", "oversample"}
PUBLIC_ROWS = "The validation and test rows count as public, and the former set the scaling."


def prepare(settings: DataSettings, seed: int, is_private: bool = False) -> Dataset:
    """Read, clean, sample, split and encode the data, or find all that done in the cache.

    If the training rows are private, the validation rows count as public, and fit the encoder.
    The dataset's folder is safe from eviction for as long as the returned object lives.
    """
    check_settings(settings)
    content: list[Any]
    if settings.path is None:
        source, content = synthetic.SOURCE, [settings.rows]
        read = partial(synthetic.generate, settings)
    else:
        inputs = find_inputs(settings.path, settings.test_path)
        source, content = inputs.describe(settings.path), [sha256 := inputs.digest()]
        if settings.partition == "file":
            content += [file.name for file in inputs.training]
        read = partial(_read, inputs, sha256, settings)
    ignored = {"path", "test_path", "rows", *AFTER_THE_DATASET}
    table_recipe = [content, settings.model_dump(exclude=ignored | AFTER_THE_TABLE)]

    def build_table(folder: Path) -> None:
        table = clean(read(), settings, least_classes=2)
        require_two_classes(table)
        table.save(folder)

    def build_dataset(folder: Path) -> None:
        table = cached(table_recipe, build_table, Table.open)
        _write_dataset(folder, table, source, settings, seed, is_private)

    recipe = [table_recipe, settings.model_dump(include=AFTER_THE_TABLE), source, seed, is_private]
    return cached(recipe, build_dataset, Dataset.open)


def check_settings(settings: DataSettings) -> None:
    """Refuse settings that only work with another."""
    by_column, by_file = settings.partition == "column", settings.partition == "file"
    needs = [
        ("data.partition=column", by_column, "data.node_column", settings.node_column),
        ("data.node_column", settings.node_column, "data.partition=column", by_column),
        ("data.time_format", settings.time_format, "data.time_column", settings.time_column),
        ("data.partition=file", by_file, "data.path", settings.path),
        *(
            (f"data.{name}", getattr(settings, name), "data.path", settings.path)
            for name in ("test_path", "time_column", "node_column")
        ),
    ]
    for setting, is_set, other, other_is_set in needs:
        if is_set and not other_is_set:
            raise InputError(f"{setting} works only with {other}: set that too")


def _read(inputs: Inputs, sha256: str, settings: DataSettings) -> Table:
    from gradwire_core.data.read import read_table  # Only parsing pays for importing pyarrow.

    return read_table(inputs, sha256, settings)


def _write_dataset(
    folder: Path, table: Table, source: str, settings: DataSettings, seed: int, is_private: bool
) -> None:
    selection = Selection.of(table, settings, seed)
    selection.require_two_classes_to_train()
    rows, parts = selection.rows, selection.parts
    encoder = fit(table, rows[parts.validation if is_private else parts.train], settings.scaler)

    # Written in blocks and not through a map, so that a full disk is an error and not a signal.
    with array_file(folder, "features").open("wb") as file:
        shape = (len(rows), encoder["features"])
        header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(block.data for block in encode(encoder, table, rows))

    labels, groups = table.labels[rows], table.origins.take(rows).groups
    if settings.oversample:
        parts = parts._replace(train=oversample(parts.train, labels, seed))
    description = selection.description()
    notes = (*description.notes, *_class_changes(description))
    description = replace(description, source=source, notes=notes)
    if is_private:
        withheld: dict[str, Any] = {"class_counts": {}, "class_counts_read": {}, "dropped_rows": {}}
        description = replace(description, notes=(PUBLIC_ROWS,), **withheld)
    manifest = {"encoder": encoder, "description": asdict(description)}
    save(folder, manifest, labels=labels, groups=groups, **parts._asdict())


def _class_changes(description: Description) -> list[str]:
    changes = ", ".join(
        f"{name} {read:,} to {used:,}"
        for name, read in description.class_counts_read.items()
        if (used := description.class_counts.get(name, 0)) != read
    )
    return [f"Rows in the classes that lost some: {changes}."] if changes else []
