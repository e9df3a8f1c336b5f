"""From the data settings to a `Dataset`.

Two steps are cached: the cleaned table, which every seed shares, and each seed's encoded rows.
"""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from gradwire_core.data import synthetic
from gradwire_core.data.cache import cached
from gradwire_core.data.clean import clean
from gradwire_core.data.dataset import Dataset, array_file, save
from gradwire_core.data.encoder import encode, fit
from gradwire_core.data.files import digest, find_files
from gradwire_core.data.names import listed
from gradwire_core.data.split import oversample, sample, split
from gradwire_core.data.table import Table
from gradwire_core.schema.data import DataSettings

# A setting that is in neither of these is taken to change the table.
AFTER_THE_DATASET = {"partition", "alpha"}
AFTER_THE_TABLE = {"sample", "test", "validation", "scaler", "oversample"}


def prepare(settings: DataSettings, seed: int) -> Dataset:
    """Read, clean, sample, split and encode the data, or find all that done in the cache.

    The dataset's folder is safe from eviction for as long as the returned object lives.
    """
    content: int | str
    if settings.path is None:
        source, content = synthetic.SOURCE, settings.rows
        read = partial(synthetic.generate, settings)
    else:
        files = find_files(settings.path)
        source, content = str(settings.path), digest(files)
        read = partial(_read, files, content, settings)
    ignored = {"path", "rows", *AFTER_THE_DATASET}
    table_recipe = [content, settings.model_dump(exclude=ignored | AFTER_THE_TABLE)]

    def build_table(folder: Path) -> None:
        clean(read(), settings).save(folder)

    def build_dataset(folder: Path) -> None:
        table = cached(table_recipe, build_table, Table.open)
        _write_dataset(folder, table, source, settings, seed)

    recipe = [table_recipe, settings.model_dump(include=AFTER_THE_TABLE), source, seed]
    return cached(recipe, build_dataset, Dataset.open)


def _read(files: list[Path], sha256: str, settings: DataSettings) -> Table:
    from gradwire_core.data.read import read_table  # Only parsing pays for importing pyarrow.

    return read_table(files, sha256, settings)


def _write_dataset(
    folder: Path, table: Table, source: str, settings: DataSettings, seed: int
) -> None:
    rows = sample(table.labels, settings.sample, seed)
    labels = table.labels[rows]
    parts = split(labels, settings, seed)
    encoder = fit(table, rows[parts.train], settings.scaler)

    # Written in blocks and not through a map, so that a full disk is an error and not a signal.
    with array_file(folder, "features").open("wb") as file:
        shape = (len(rows), encoder["features"])
        header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(block.data for block in encode(encoder, table, rows))

    if untested := np.setdiff1d(range(len(table.classes)), labels[parts.test]).tolist():
        names = listed(table.classes[index] for index in untested)
        table = table.noting(f"Too rare to have a test row: {names}.")
    unsampled = len(table.labels) - len(rows)
    description = replace(
        table.description,
        source=source,
        class_counts=dict(zip(table.classes, np.bincount(labels).tolist(), strict=True)),
        dropped_rows=table.description.dropped_rows
        | ({"outside data.sample": unsampled} if unsampled else {}),
    )
    if settings.oversample:
        parts = parts._replace(train=oversample(parts.train, labels, seed))
    manifest = {"encoder": encoder, "description": asdict(description)}
    save(folder, manifest, labels=labels, **parts._asdict())
