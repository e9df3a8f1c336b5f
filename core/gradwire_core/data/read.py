"""From files to one table, in a single pass and in little more memory than the table's own."""

from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gradwire_core.data import leaks, notation
from gradwire_core.data.cells import Column, distinct_texts
from gradwire_core.data.columns import Roles, assign_roles
from gradwire_core.data.dataset import Description, Integers
from gradwire_core.data.files import reading
from gradwire_core.data.limits import MAX_CLASSES
from gradwire_core.data.names import fold, listed
from gradwire_core.data.sources import FAULTS, Source, open_sources
from gradwire_core.data.table import Table
from gradwire_core.data.verdict import judge
from gradwire_core.errors import InputError
from gradwire_core.experiment import DataSettings

T = TypeVar("T")


def read_table(files: list[Path], sha256: str, settings: DataSettings) -> Table:
    sources = [source for file in files for source in open_sources(file)]
    with reading(sources[0].name):
        roles = assign_roles(sources[0].columns, settings)
    selections = [_select(source, sources[0], roles) for source in sources]
    rows = _Rows(roles)
    for source, selection in zip(sources, selections, strict=True):
        with reading(source.name, *FAULTS), closing(_ahead(source.batches(selection))) as batches:
            for label, *features in batches:
                rows.add(label, features, source.decimal)
        rows.dropped["a line of text among the rows"] += source.remarks
    with reading(str(settings.path)):
        return rows.table(sha256)


class _Rows:
    """The rows read so far."""

    def __init__(self, roles: Roles) -> None:
        self.dropped: Counter[str] = Counter()
        self._roles = roles
        self._columns = [Column(name) for name in roles.features]
        self._classes: dict[str, int] = {}
        self._labels: list[Integers] = []
        self._values = bytearray()  # It grows in place, where joining batches would copy them all.
        self._count = 0

    def add(self, label: pa.Array, features: list[pa.Array], decimal: str) -> None:
        labels = self._class_indices(label)
        if not (labelled := labels >= 0).any():
            return
        if not labelled.all():
            labels, features = labels[labelled], [cells.filter(labelled) for cells in features]
        values = np.empty((len(features), len(labels)), np.float32)
        for position, (column, cells) in enumerate(zip(self._columns, features, strict=True)):
            values[position] = column.read(cells, decimal, self._count)
        self._values += np.ascontiguousarray(values.T).data
        self._labels.append(labels)
        self._count += len(labels)

    def table(self, sha256: str) -> Table:
        roles = self._roles
        if not self._count:
            raise InputError(f"no row has a value in the label column {roles.label!r}")
        labels = np.concatenate(self._labels)
        values = np.frombuffer(self._values, np.float32).reshape(self._count, len(self._columns))
        verdicts = {
            column.name: judge(column, cells, labels, roles)
            for column, cells in zip(self._columns, values.T, strict=True)
        }
        dropped = {name: verdict.dropped for name, verdict in verdicts.items() if verdict.dropped}
        if dropped:
            values = values.compress([name not in dropped for name in verdicts], axis=1)
        description = Description(
            source="",
            synthetic=False,
            recognised_as=roles.known.name if roles.known else None,
            sha256=sha256,
            label=roles.label,
            rows_read=self._count + self.dropped.total(),
            dropped_columns=roles.dropped | dropped,
            dropped_rows=dict(self.dropped),
            class_counts={},
            notes=tuple(verdict.note for verdict in verdicts.values() if verdict.note),
        )
        columns = [name for name in verdicts if name not in dropped]
        categories = {name: texts for name in columns if (texts := verdicts[name].categories)}
        return Table(columns, categories, values, labels, list(self._classes), None, description)

    def _class_indices(self, cells: pa.Array) -> Integers:
        """Each row's class, or -1 for a row to leave out."""
        texts, indices = distinct_texts(cells)
        classes = np.full(len(texts), -1)
        for index, (text, count) in enumerate(
            zip(texts, np.bincount(indices).tolist(), strict=True)
        ):
            if text.lower() in notation.EMPTY:
                self.dropped["no label"] += count
            elif fold(text) == fold(self._roles.label):
                self.dropped["a repeated header"] += count
            else:
                classes[index] = self._classes.setdefault(text, len(self._classes))
        if len(self._classes) > MAX_CLASSES:
            raise InputError(
                f"the label {self._roles.label!r} has more than {MAX_CLASSES:,} different values, "
                "the limit: set data.label to a column of classes"
            )
        return classes[indices]


def _select(source: Source, first: Source, roles: Roles) -> list[str]:
    """The label and the features as this source spells them."""
    own, expected = ({name.casefold(): name for name in s.columns} for s in (source, first))
    wanted = [name.casefold() for name in (roles.label, *roles.features)]
    lacking = [expected[name] for name in wanted if name not in own]
    extra = [own[name] for name in own if name not in expected and not leaks.by_name(name)]
    if lacking or extra:
        raise InputError(
            f"{source.name} and {first.name} differ in the columns {listed(lacking + extra)}: "
            "set data.path to a glob that matches files of one layout"
        )
    return [own[name] for name in wanted]


def _ahead(items: Iterator[T]) -> Generator[T]:
    """Parse the next batch on another core while this one is converted."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
