"""Filling, scaling and one-hot encoding, fitted on the training rows and kept as plain values."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradwire_core.data.blocks import blocks, in_parallel, spaced
from gradwire_core.data.dataset import Floats, Integers
from gradwire_core.data.limits import MAX_FEATURES
from gradwire_core.data.table import Cells, Table
from gradwire_core.errors import InputError

FORMAT = 1
# No training row comes near this. It keeps a wild value elsewhere from overflowing in a model.
CLIP = 1e4
MEDIAN_ROWS = 50_000

Doubles = NDArray[np.float64]


def fit(table: Table, rows: Integers, scaler: str) -> dict[str, Any]:
    """Everything needed to encode a row, learned from `rows` and from no others."""
    numeric, categories = fit_columns(table, rows)
    numbers = _Numbers(table, numeric, logarithm=scaler == "log")
    fill = numbers.fills(rows)
    center, spread = numbers.scaling(rows, fill, by_range=scaler == "minmax")
    return assemble(table, scaler, numeric, (fill, center, spread), categories)


def fit_columns(table: Table, rows: Integers) -> tuple[list[str], dict[str, list[str]]]:
    """The numeric columns, and the categories that `rows` have in the others."""
    categories = {name: _seen_categories(table, name, rows) for name in table.categories}
    return [name for name in table.columns if name not in categories], categories


def count_features(numeric: list[str], categories: dict[str, list[str]]) -> int:
    features = len(numeric) + sum(map(len, categories.values()))
    if features > MAX_FEATURES:
        widest = max(categories, key=lambda name: len(categories[name]))
        raise InputError(
            f"one-hot encoding gives {features:,} features, and the limit is {MAX_FEATURES:,}: "
            f"leave out text columns such as {widest!r} with data.drop"
        )
    return features


def assemble(
    table: Table,
    scaler: str,
    numeric: list[str],
    statistics: tuple[NDArray[np.floating], Doubles, Doubles],
    categories: dict[str, list[str]],
) -> dict[str, Any]:
    """The encoder, given each numeric column's fill, centre and spread."""
    fill, center, spread = statistics
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    return {
        "format": FORMAT,
        "label": table.description.label,
        "classes": table.classes,
        "benign": table.benign,
        "features": count_features(numeric, categories),
        "scaler": scaler,
        "clip": CLIP,
        "numbers": {
            "columns": numeric,
            "fill": fill.tolist(),
            "center": center.tolist(),
            "scale": scale.tolist(),
        },
        "categories": [{"column": name, "values": seen} for name, seen in categories.items()],
    }


def verify(encoder: dict[str, Any]) -> None:
    """One that was read from a file. What is missing raises KeyError, and the rest ValueError."""
    numbers = encoder["numbers"]
    categories = {text["column"]: text["values"] for text in encoder["categories"]}
    names = [encoder["label"], *encoder["classes"], *numbers["columns"], *categories]
    figures = np.array([numbers[key] for key in ("fill", "center", "scale")], np.float64)
    if not (
        all(isinstance(name, str) for name in chain(names, *categories.values()))
        and figures.shape == (3, len(numbers["columns"]))
        and np.isfinite(figures).all()
        and encoder["features"] == count_features(numbers["columns"], categories)
        and encoder["benign"] in (None, *range(len(encoder["classes"])))
        and encoder["scaler"] in ("log", "minmax", "zscore")
        and 0 < encoder["clip"] <= CLIP
    ):
        raise ValueError("its parts do not fit together")


def encode(encoder: dict[str, Any], table: Cells, rows: Integers) -> Iterator[Floats]:
    """The features of `rows`, in blocks. Columns and categories are matched by name."""
    fitted = encoder["numbers"]
    numbers = _Numbers(table, fitted["columns"], logarithm=encoder["scaler"] == "log")
    fill, center, scale = (np.array(fitted[key], float) for key in ("fill", "center", "scale"))
    one_hot = list(_feature_lookups(encoder, table))

    def encode_block(block: slice) -> Floats:
        scaled = numbers.read(rows[block], fill)
        scaled -= center
        scaled *= scale
        features = np.zeros((len(scaled), encoder["features"]), np.float32)
        features[:, : len(fill)] = scaled.clip(-encoder["clip"], encoder["clip"], out=scaled)
        for position, lookup in one_hot:
            hot = lookup[_codes(table, position, rows[block])]
            known = np.flatnonzero(hot >= 0)
            features[known, hot[known]] = 1
        return features

    return in_parallel(encode_block, blocks(len(rows), encoder["features"]))


class _Numbers:
    """The numeric columns of a table."""

    def __init__(self, table: Cells, columns: list[str], logarithm: bool) -> None:
        self._values = np.asarray(table.values)
        positions = {name: position for position, name in enumerate(table.columns)}
        self._positions = np.array([positions[name] for name in columns], np.int64)
        self._logarithm = logarithm

    def read(self, rows: Integers, fill: NDArray[np.floating]) -> Doubles:
        """Ready for scaling, and in double precision, where no float32 can overflow."""
        values = self._cells(rows)
        np.copyto(values, fill.astype(np.float32), where=np.isnan(values))
        if self._logarithm:
            np.copysign(np.log1p(np.abs(values)), values, out=values)
        return values.astype(np.float64)

    def fills(self, rows: Integers) -> Floats:
        columns = self._cells(spaced(rows, MEDIAN_ROWS)).T
        return np.array([_fill(column) for column in columns], np.float32)

    def scaling(self, rows: Integers, fill: Floats, by_range: bool) -> tuple[Doubles, Doubles]:
        """What to subtract, and what to divide by then: 0 for a constant column."""
        # Measured from one of the rows, sums do not cancel, and a constant gives exactly 0.
        origin = self.read(rows[:1], fill)[0]

        def summarise(block: slice) -> tuple[Doubles, Doubles]:
            values = self.read(rows[block], fill)
            if by_range:
                return values.min(axis=0), values.max(axis=0)
            values -= origin
            return values.sum(axis=0), np.einsum("ij,ij->j", values, values)

        summaries = np.array([*in_parallel(summarise, blocks(len(rows), len(fill)))])
        if by_range:
            center = summaries.min(axis=(0, 1))
            spread = summaries.max(axis=(0, 1)) - center
        else:
            mean, mean_square = summaries.sum(axis=0) / len(rows)
            center, spread = origin + mean, np.sqrt(mean_square - mean**2)
        return center, spread

    def _cells(self, rows: Integers) -> Floats:
        return self._values.take(rows, axis=0).take(self._positions, axis=1)


def _fill(column: Floats) -> float:
    present = column[~np.isnan(column)].astype(np.float64)
    # Where a column has one value, being empty is all that it tells, and its median would hide it.
    return float(np.median(present)) if len(present) and np.ptp(present) else 0.0


def _codes(table: Cells, position: int, rows: Integers) -> Integers:
    """Each row's category, or -1 for an empty cell."""
    return np.array(np.nan_to_num(table.values[rows, position], nan=-1), np.int64)


def _seen_categories(table: Table, name: str, rows: Integers) -> list[str]:
    codes = np.unique(_codes(table, table.columns.index(name), rows))
    return [table.categories[name][code] for code in codes if code >= 0]


def _feature_lookups(encoder: dict[str, Any], table: Cells) -> Iterator[tuple[int, Integers]]:
    """Each text column's position, and the feature of each code: -1 if unseen or empty."""
    start = len(encoder["numbers"]["columns"])
    for fitted in encoder["categories"]:
        name = fitted["column"]
        features = {value: feature for feature, value in enumerate(fitted["values"], start)}
        lookup = [features.get(value, -1) for value in table.categories[name]]
        yield table.columns.index(name), np.array([*lookup, -1])
        start += len(features)
