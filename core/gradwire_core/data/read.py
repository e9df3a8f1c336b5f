"""From files to one table, in a single pass and in little more memory than the table's own."""

from collections import Counter
from pathlib import Path

import numpy as np

from gradwire_core.data import leaks, notation
from gradwire_core.data.batch import Batch, Texts
from gradwire_core.data.cells import Column
from gradwire_core.data.columns import Roles, assign_roles, remaining
from gradwire_core.data.dataset import Description, Integers
from gradwire_core.data.files import reading
from gradwire_core.data.limits import MAX_CLASSES
from gradwire_core.data.names import listed
from gradwire_core.data.sources import FAULTS, Source, open_sources
from gradwire_core.data.table import Table
from gradwire_core.data.verdict import judge
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings


def read_table(files: list[Path], sha256: str, settings: DataSettings) -> Table:
    sources = [source for file in files for source in open_sources(file)]
    with reading(sources[0].name):
        roles = assign_roles(sources[0].columns, settings)
    selections = [_select(source, sources[0], roles) for source in sources]
    rows = _Rows(roles)
    for source, selection in zip(sources, selections, strict=True):
        with reading(source.name, FAULTS):
            for batch in source.batches(selection):
                rows.add(batch, source.decimal)
        rows.dropped["a line of text among the rows"] += len(source.remarks)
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

    def add(self, batch: Batch, decimal: str) -> None:
        batch = self._without_headers(batch)
        labels = self._class_indices(batch.label)
        labelled = labels >= 0
        self.dropped["no label"] += int(np.count_nonzero(~labelled))
        if not labelled.any():
            return
        if not labelled.all():
            labels, batch = labels[labelled], batch.where(labelled)
        for position, cells in batch.texts.items():
            batch.values[:, position] = self._columns[position].read(cells, decimal, self._count)
        self._values += batch.values.data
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
        columns = remaining(roles.features, description.dropped_columns)
        categories = {name: texts for name in columns if (texts := verdicts[name].categories)}
        return Table(columns, categories, values, labels, list(self._classes), None, description)

    def _without_headers(self, batch: Batch) -> Batch:
        """The label alone does not mark a header: a column `Attack` may have a class `Attack`."""
        if 0 not in batch.texts:
            return batch
        roles = self._roles
        headers = batch.label.match(roles.label) & batch.texts[0].match(roles.features[0])
        self.dropped["a repeated header"] += int(headers.sum())
        return batch.where(~headers) if headers.any() else batch

    def _class_indices(self, cells: Texts) -> Integers:
        """Each row's class, or -1 for a row with no label."""
        if torn := [text for text in cells.distinct if "\n" in text]:
            raise InputError(
                f"the label {torn[0][:60]!r} runs over several lines: close its quotation mark"
            )
        classes = [
            -1
            if text.lower() in notation.EMPTY
            else self._classes.setdefault(text, len(self._classes))
            for text in cells.distinct
        ]
        if len(self._classes) > MAX_CLASSES:
            raise InputError(
                f"the label {self._roles.label!r} has more than {MAX_CLASSES:,} different values, "
                "the limit: set data.label to a column of classes"
            )
        return np.array(classes, np.int64).take(cells.indices)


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
