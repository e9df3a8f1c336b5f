"""Stratified choices of rows: the sample, the three parts, and oversampling."""

from typing import NamedTuple

import numpy as np

from gradwire_core.data.dataset import Integers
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
    """Each class's part of `rows`, in a random order."""
    return [random.permutation(members) for members in group(rows, labels[rows])]


def sample(labels: Integers, share: float, seed: int) -> Integers:
    """That share of each class, and at least one row of it."""
    rows = np.arange(len(labels))
    if share == 1:
        return rows
    classes = shuffle_classes(rows, labels, random_stream(seed, "sample"))
    return _joined([members[: max(1, round(share * len(members)))] for members in classes])


def split(labels: Integers, settings: DataSettings, seed: int) -> Split:
    classes = shuffle_classes(np.arange(len(labels)), labels, random_stream(seed, "split"))
    test, classes = _hold_out(classes, settings.test)
    validation, classes = _hold_out(classes, settings.validation)
    if not len(test) or not len(validation):
        raise InputError(
            f"too few rows: {len(labels)} in {len(classes)} classes cannot fill a training, a "
            "validation and a test part. Use more rows, a larger data.sample or a smaller data.test"
        )
    return Split(_joined(classes), validation, test)


def oversample(rows: Integers, labels: Integers, seed: int) -> Integers:
    """All of `rows`, and random repeats that bring each class up to the largest."""
    random = random_stream(seed, "oversample")
    classes = group(rows, labels[rows])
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


def _joined(parts: list[Integers]) -> Integers:
    return np.sort(np.concatenate(parts))
