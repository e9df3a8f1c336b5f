"""Choices of rows: the sample, the three parts, and oversampling."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradwire_core.data.dataset import Integers
from gradwire_core.data.table import Origins
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings
from gradwire_core.seeds import random_stream


class Split(NamedTuple):
    train: Integers
    validation: Integers
    test: Integers


def group(rows: Integers, keys: Integers, groups: int = 0) -> list[Integers]:
    """The rows of key 0, of key 1 and so on, each in the order in which they came."""
    ends = np.cumsum(np.bincount(keys, minlength=groups))
    return np.split(rows[np.argsort(keys, kind="stable")], ends[:-1])


def shuffle_classes(
    rows: Integers, labels: Integers, random: np.random.Generator
) -> list[Integers]:
    """Each class's part of `rows`, if it has one, in a random order."""
    return [random.permutation(members) for members in group(rows, labels[rows]) if len(members)]


def sample(labels: Integers, share: float, seed: int) -> Integers:
    """That share of each class, and at least one row of it."""
    rows = np.arange(len(labels))
    if share == 1:
        return rows
    classes = shuffle_classes(rows, labels, random_stream(seed, "sample"))
    return _joined([members[: max(1, round(share * len(members)))] for members in classes])


def split(labels: Integers, origins: Origins, settings: DataSettings, seed: int) -> Split:
    """By time if there are times, and otherwise at random. A test file replaces the test share."""
    rows, test = np.arange(len(labels)), None
    if origins.in_test_file is not None:
        rows, test = rows[~origins.in_test_file], rows[origins.in_test_file]
    if not len(rows):
        raise InputError("no row is left to train on: every one is in the test file too")
    if origins.times is None:
        train = shuffle_classes(rows, labels, random_stream(seed, "split"))
        if test is None:
            test, train = _hold_out(train, settings.test)
        validation, train = _hold_out(train, settings.validation)
        parts = Split(_joined(train), validation, test)
    else:
        if test is None:
            test, rows = _latest(rows, origins.times, settings.test)
        validation, rows = _latest(rows, origins.times, settings.validation)
        parts = Split(rows, validation, test)
    if not all(map(len, parts)):
        raise InputError(
            f"too few rows: {len(labels)} in {len(np.unique(labels))} classes cannot fill a "
            "training, a validation and a test part. Use more rows, a larger data.sample or a "
            "smaller data.test"
        )
    return parts


def oversample(rows: Integers, labels: Integers, seed: int) -> Integers:
    """All of `rows`, and random repeats that bring each class up to the largest."""
    random = random_stream(seed, "oversample")
    classes = list(filter(len, group(rows, labels[rows])))
    largest = max(map(len, classes))
    return _joined([rows, *(random.choice(members, largest - len(members)) for members in classes)])


def _hold_out(classes: list[Integers], share: float) -> tuple[Integers, list[Integers]]:
    """Take a share of the rows by largest remainders, but never the last row of a class."""
    counts = np.array([len(members) for members in classes])
    quotas = counts * share
    taken = np.minimum(quotas.astype(np.int64), counts - 1)
    can_spare = np.flatnonzero(taken < counts - 1)
    most_owed = can_spare[np.argsort((taken - quotas)[can_spare], kind="stable")]
    taken[most_owed[: max(1, round(quotas.sum())) - taken.sum()]] += 1
    held, rest = zip(*map(np.split, classes, taken[:, None]), strict=True)
    return _joined(list(held)), list(rest)


def _latest(rows: Integers, times: NDArray[Any], share: float) -> tuple[Integers, Integers]:
    """As near that share as can be without parting the rows of one moment, and the others."""
    moments, counts = np.unique_counts(times[rows])
    if len(moments) < 2:
        raise InputError(
            "data.time_column has too few different times to put training, validation and test "
            "rows one after another: choose a finer column"
        )
    later = len(rows) - np.cumsum(counts[:-1])
    is_late = times[rows] > moments[np.abs(later - share * len(rows)).argmin()]
    return rows[is_late], rows[~is_late]


def _joined(parts: list[Integers]) -> Integers:
    return np.sort(np.concatenate(parts))
