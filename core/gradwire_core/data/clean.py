"""Leaving out incomplete and repeated rows, before the split can put copies on both sides."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gradwire_core.data.blocks import blocks, in_parallel
from gradwire_core.data.classes import name_classes, renamed
from gradwire_core.data.dataset import Floats, Integers
from gradwire_core.data.names import listed
from gradwire_core.data.table import Table
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings
from gradwire_core.seeds import random_stream


def clean(table: Table, settings: DataSettings, least_classes: int) -> Table:
    """The rows to use, with their classes named. This overwrites `table.values`."""
    table = name_classes(table, settings)
    if len(table.classes) > max(20, len(table.labels) / 2):
        raise InputError(
            f"{table.description.label!r} has {len(table.classes)} different values in "
            f"{len(table.labels)} rows: set data.label to a column of classes"
        )
    description = replace(table.description, class_counts_read=table.class_counts())
    return _drop_rows(replace(table, description=description), settings, least_classes)


def _drop_rows(table: Table, settings: DataSettings, least_classes: int) -> Table:
    rows = np.arange(len(table.labels))
    dropped = dict(table.description.dropped_rows)

    incomplete = _incomplete_rows(table)
    if settings.incomplete == "drop":
        rows = np.delete(rows, incomplete)
        dropped["an empty or infinite number"] = len(incomplete)
    elif len(incomplete):
        table = table.noting(f"Rows with an empty or infinite number, filled: {len(incomplete):,}.")

    twins = _twins(table.values)
    conflicts = _conflicts(table, twins, rows)
    if conflicts:
        table = table.noting(f"Rows with equal features and different labels stay: {conflicts}.")
    if settings.duplicates == "drop":
        rows, repeats = _distinct(table, twins, rows)
        dropped |= repeats
        if conflicts and any(repeats.values()):
            table = table.noting(f"Without duplicates: {_conflicts(table, twins, rows)}.")
    return _with_rows(table, rows, {why: n for why, n in dropped.items() if n}, least_classes)


def _with_rows(table: Table, rows: Integers, dropped: dict[str, int], least_classes: int) -> Table:
    table = replace(table, description=replace(table.description, dropped_rows=dropped))
    if len(rows) == len(table.labels):
        return table
    before = table.classes
    for block in blocks(len(rows), len(table.columns)):  # in place: a copy would double the memory
        table.values[block] = table.values.take(rows[block], axis=0)
    values, origins = table.values[: len(rows)], table.origins.take(rows)
    table = replace(table, values=values, labels=table.labels[rows], origins=origins)
    table = renamed(table, before, None if table.benign is None else before[table.benign])
    if gone := [name for name in before if name not in table.classes]:
        problem = f"data.incomplete=drop leaves no row of {listed(gone)}"
        if len(table.classes) < least_classes:
            raise InputError(
                f"{problem}: use data.incomplete=fill, or put the emptiest columns in data.drop"
            )
        table = table.noting(f"{problem}.")
    return table


def _incomplete_rows(table: Table) -> Integers:
    numeric = np.array([name not in table.categories for name in table.columns])

    def are_incomplete(block: slice) -> NDArray[np.bool]:
        return np.asarray((np.isnan(table.values[block]) & numeric).any(axis=1))

    return np.flatnonzero(
        np.concatenate([*in_parallel(are_incomplete, blocks(*table.values.shape))])
    )


def _twins(values: Floats) -> Integers:
    """For each row, the one that stands for all with its bits. Hashes sort faster than rows."""
    bits = values.view(np.uint32)
    weights = random_stream(0, "row hash").integers(1 << 64, size=bits.shape[1], dtype=np.uint64)
    hashes = np.concatenate(
        [*in_parallel(lambda block: bits[block] @ weights, blocks(*bits.shape))]
    )
    distinct, groups = np.unique_inverse(hashes)
    chosen = np.empty(len(distinct), np.int64)
    chosen[groups] = np.arange(len(groups))
    twins = chosen.take(groups)
    others = np.flatnonzero(twins != np.arange(len(twins)))
    for block in blocks(len(others), bits.shape[1]):
        rows = others[block]
        collided = rows[(bits[rows] != bits[twins[rows]]).any(axis=1)]
        twins[collided] = collided
    return twins


def _pairs(table: Table, twins: Integers, rows: Integers) -> Integers:
    """One number for each combination of features and label."""
    return twins[rows] * len(table.classes) + table.labels[rows]


def _distinct(table: Table, twins: Integers, rows: Integers) -> tuple[Integers, dict[str, int]]:
    """The earliest of equal rows, and how many others went.

    A test file stays whole, so that its score can be set beside others'. Training gives way to it.
    """
    in_test_file, times, _ = table.origins
    tested = rows[:0] if in_test_file is None else rows[in_test_file[rows]]
    rows = rows if in_test_file is None else rows[~in_test_file[rows]]
    if times is not None:
        rows = rows[np.argsort(times[rows], kind="stable")]
    pairs, firsts = np.unique(_pairs(table, twins, rows), return_index=True)
    unseen = firsts[~np.isin(pairs, _pairs(table, twins, tested))]
    repeats = {
        "a duplicate": len(rows) - len(firsts),
        "also in the test file": len(firsts) - len(unseen),
    }
    return np.sort(np.concatenate([rows[unseen], tested])), repeats


def _conflicts(table: Table, twins: Integers, rows: Integers) -> str | None:
    """What they cost a model that gives equal rows their commonest label."""
    sizes = np.bincount(twins[rows], minlength=len(twins))
    repeated = rows[sizes[twins[rows]] > 1]
    pairs, counts = np.unique_counts(_pairs(table, twins, repeated))
    features = pairs // len(table.classes)
    best = np.zeros_like(twins)
    np.maximum.at(best, features, counts)
    if not (lost := len(repeated) - int(best.sum())):
        return None
    involved, right = counts[counts < sizes[features]].sum(), len(rows) - lost
    return (
        f"{involved:,} rows, so no model can be right on more than {right:,} of the "
        f"{len(rows):,} (accuracy {right / len(rows):.4f})"
    )
