"""One schema for several sites, from their surveys alone."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwire_core.data.classes import name_classes, require_two_classes
from gradwire_core.data.dataset import Description, Integers
from gradwire_core.data.encoder import Doubles, assemble
from gradwire_core.data.names import alphabetical, bare, listed
from gradwire_core.data.survey import Number, Survey
from gradwire_core.data.table import Table
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings

_BLANK = Number(fill=0, center=0, spread=0)  # as a column with no value in it comes out


@dataclass(frozen=True)
class Schema:
    encoder: dict[str, Any]
    description: Description
    class_of: dict[str, list[int]]  # for each site, the agreed number of each of its classes

    def class_counts(self, site: str, survey: Survey, part: str) -> Integers:
        counts = np.zeros(len(self.encoder["classes"]), np.int64)
        np.add.at(counts, self.class_of[site], [getattr(c, part) for c in survey.classes.values()])
        return counts


def check_alike(new: Survey, other: Survey, site: str = "another site") -> None:
    """Refuse, by name, a file that cannot share a schema with one that has already joined."""
    if bare(new.label) != bare(other.label):
        raise InputError(f"its label is {new.label!r}, and {site}'s is {other.label!r}")
    if _has_coded_labels(new) != _has_coded_labels(other):
        raise InputError(
            f"its labels are {listed(new.classes)}, and {site}'s are "
            f"{listed(other.classes)}: use names at all sites, or the same numbers"
        )
    for has, lacks, whose in ((other, new, "this file"), (new, other, f"{site}'s file")):
        known = _folded(lacks.numbers) | _folded(lacks.categories) | _folded(lacks.dropped_columns)
        if missing := [n for n in (*has.numbers, *has.categories) if n.casefold() not in known]:
            raise InputError(
                f"{whose} lacks the columns {listed(missing)}: add or remove them, "
                "so that all sites have the same"
            )
        numbers = _folded(lacks.numbers)
        if mixed := [n for n in has.categories if numbers.get(n.casefold(), _BLANK) != _BLANK]:
            raise InputError(
                f"{whose} has only numbers in {listed(mixed)}, where the other has text: "
                "write them alike, or put them in data.drop"
            )


def agree(surveys: Mapping[str, Survey], settings: DataSettings) -> Schema:
    """A column that any site drops is dropped by all. Categories and classes are the union."""
    sites = list(surveys.values())
    spellings = {n.casefold(): (n, why) for s in sites for n, why in s.dropped_columns.items()}
    dropped = dict(spellings.values())
    unused = _folded(dropped)
    texts = [_folded(site.categories) for site in sites]
    categories = {
        name: sorted({v for text in texts for v in text.get(name.casefold(), [])}, key=alphabetical)
        for name in (*sites[0].categories, *sites[0].numbers)
        if name.casefold() not in unused and any(name.casefold() in text for text in texts)
    }
    numeric = [n for n in sites[0].numbers if n.casefold() not in unused and n not in categories]
    if not numeric and not categories:
        raise InputError(f"the sites have no feature in common after dropping {listed(dropped)}")

    classes = _name_classes(sites, dropped, settings)
    ends = np.cumsum([len(site.classes) for site in sites])
    class_of = [part.tolist() for part in np.split(classes.labels, ends[:-1])]
    encoder = assemble(
        classes, settings.scaler, numeric, _pool(sites, numeric, settings), categories
    )
    return Schema(encoder, classes.description, dict(zip(surveys, class_of, strict=True)))


def _pool(
    sites: list[Survey], columns: list[str], settings: DataSettings
) -> tuple[Doubles, Doubles, Doubles]:
    """The fill, centre and spread of each column. The last two are those of the pooled rows."""
    rows = np.array([site.train_rows for site in sites])
    numbers = [_folded(site.numbers) for site in sites]
    fill, center, spread = (
        np.array([[getattr(own[name.casefold()], figure) for name in columns] for own in numbers])
        for figure in ("fill", "center", "spread")
    )
    median = [np.quantile(column, 0.5, weights=rows, method="inverted_cdf") for column in fill.T]
    if settings.scaler == "minmax":
        return np.array(median), center.min(0), (center + spread).max(0) - center.min(0)
    offsets = center - center[0]  # so that a constant column's spread is exactly 0
    shift = np.average(offsets, 0, rows)
    variance = np.average(spread**2 + (offsets - shift) ** 2, 0, rows)
    return np.array(median), center[0] + shift, np.sqrt(variance)


def _name_classes(sites: list[Survey], dropped: dict[str, str], settings: DataSettings) -> Table:
    """A table with a row for each class of each site, named as one file's classes would be."""
    names = [name for site in sites for name in site.classes]
    sizes = [c.train + c.validation + c.test for site in sites for c in site.classes.values()]
    dropped_rows = sum((Counter(site.dropped_rows) for site in sites), Counter())
    description = Description(
        source=f"the files of {len(sites)} site{'s' * (len(sites) > 1)}",
        synthetic=False,
        recognised_as=sites[0].recognised_as,
        sha256=hashlib.sha256("".join(site.sha256 for site in sites).encode()).hexdigest(),
        label=sites[0].label,
        rows_read=sum(sizes) + dropped_rows.total(),
        dropped_columns=dropped,
        dropped_rows=dict(dropped_rows),
        class_counts={},
        notes=(),
    )
    nothing = np.empty((len(names), 0), np.float32)
    table = Table([], {}, nothing, np.arange(len(names)), names, None, description)
    table = name_classes(table, settings.model_copy(update={"families": {}}))  # Sites merged them.
    require_two_classes(table)
    counts = np.bincount(table.labels, sizes).astype(int).tolist()
    description.class_counts.update(zip(table.classes, counts, strict=True))
    return table


def _has_coded_labels(survey: Survey) -> bool:
    return all(name.lstrip("-").isdecimal() for name in survey.classes)


def _folded(by_name: Mapping[str, Any]) -> dict[str, Any]:
    return {name.casefold(): value for name, value in by_name.items()}
