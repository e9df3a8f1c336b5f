"""Leaving out incomplete and repeated rows, before the split can put copies on both sides."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gradwire_core.data.blocks import blocks, in_parallel
from gradwire_core.data.classes import name_classes, renamed, require_two_classes
from gradwire_core.data.dataset import Floats, Integers
from gradwire_core.data.names import listed
from gradwire_core.data.table import Table
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings
from gradwire_core.seeds import random_stream


def clean(table: Table, settings: DataSettings) -> Table:
    """The rows to use, with their classes named. This overwrites `table.values`."""
    table = name_classes(table, settings)
    require_two_classes(table)
    if len(table.classes) > max(20, len(table.labels) / 2):
        raise InputError(
            f"{table.description.label!r} has {len(table.classes)} different values in "
            f"{len(table.labels)} rows: set data.label to a column of classes"
        )
    return drop_rows(table, settings, least_classes=2)


def drop_rows(table: Table, settings: DataSettings, least_classes: int) -> Table:
    rows = np.arange(len(table.labels))
    dropped = dict(table.description.dropped_rows)

    incomplete = _incomplete_rows(table)
    if settings.incomplete == "drop":
        rows = np.delete(rows, incomplete)
        dropped["an empty or infinite number"] = len(incomplete)
    elif len(incomplete):
        table = table.noting(f"Rows with an empty or infinite number, filled: {len(incomplete):,}.")

    twins = _twins(table.values)
    if settings.duplicates == "drop":
        _, firsts = np.unique(_pairs(table, twins, rows), return_index=True)
        dropped["a duplicate"] = len(rows) - len(firsts)
        rows = rows[np.sort(firsts)]
    if lost := _unreachable_rows(table, twins, rows):
        table = table.noting(
            "Some rows have equal features and different labels, so no model can be right on more "
            f"than {len(rows) - lost:,} of the {len(rows):,} rows."
        )
    return _with_rows(table, rows, {why: n for why, n in dropped.items() if n}, least_classes)


def _with_rows(table: Table, rows: Integers, dropped: dict[str, int], least_classes: int) -> Table:
    table = replace(table, description=replace(table.description, dropped_rows=dropped))
    if len(rows) == len(table.labels):
        return table
    before = table.classes
    for block in blocks(len(rows), len(table.columns)):  # in place: a copy would double the memory
        table.values[block] = table.values.take(rows[block], axis=0)
    table = replace(table, values=table.values[: len(rows)], labels=table.labels[rows])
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


def _unreachable_rows(table: Table, twins: Integers, rows: Integers) -> int:
    """How many rows a model must get wrong, even if it gives equal rows their commonest label."""
    pairs, counts = np.unique_counts(_pairs(table, twins, rows))
    best = np.zeros_like(twins)
    np.maximum.at(best, pairs // len(table.classes), counts)
    return len(rows) - int(best.sum())
