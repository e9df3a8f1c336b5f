"""From files to one table, in a single pass and in little more memory than the table's own."""

from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from gradwire_core.data import notation
from gradwire_core.data.cells import Column
from gradwire_core.data.classes import benign_class_of_flag
from gradwire_core.data.columns import Roles, assign_roles, remaining
from gradwire_core.data.dataset import Description, Integers
from gradwire_core.data.files import Inputs, reading
from gradwire_core.data.formats.batch import Batch, Texts, as_utf8
from gradwire_core.data.formats.opening import FAULTS, open_sources
from gradwire_core.data.formats.source import Source, skipped_lines
from gradwire_core.data.limits import MAX_CLASSES, MAX_GROUPS
from gradwire_core.data.names import alphabetical, listed
from gradwire_core.data.table import Origins, Table
from gradwire_core.data.verdict import judge, too_varied
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings


def read_table(inputs: Inputs, sha256: str, settings: DataSettings) -> Table:
    headers = [settings.columns] if settings.columns else []
    training, test = (
        [source for file in files for source in open_sources(file, headers)] for files in inputs
    )
    sources = [*training, *test]
    # Each column under the first spelling that it has in any file.
    columns: dict[str, str] = {}
    for source in sources:
        columns |= {n.casefold(): n for n in source.columns if n.casefold() not in columns}
    nested = {columns[name.casefold()] for source in sources for name in source.nested}
    with reading(sources[0].name):
        roles = assign_roles(list(columns.values()), settings, nested)

    spellings = [_spelling(source, sources, roles) for source in sources]
    rows = _Rows(roles)
    sizes = [rows.read(*pair) for pair in zip(sources, spellings, strict=True)]
    if test and not any(sizes[len(training) :]):
        raise InputError(f"{test[0].name}: no row has a value in the label column {roles.label!r}")

    with reading(str(settings.path)):
        table = rows.table(sha256, skipped_lines(sources))
        groups, names = rows.groups()
        if settings.partition == "file":
            groups = np.repeat(np.arange(len(sources)), sizes)
            names = [PurePath(source.name).name for source in sources]
        in_test_file = np.repeat([source in test for source in sources], sizes) if test else None
        origins = Origins(in_test_file, rows.times(settings.time_format), groups)
    return replace(table, origins=origins, group_names=names)


class _Codes:
    """Numbers the different texts of a column, batch after batch."""

    def __init__(self, most: int, refusal: str) -> None:
        self.names: dict[str, int] = {}
        self._most, self._refusal = most, refusal

    def of(self, distinct: list[str | None], cells: Texts) -> Integers:
        """Each cell's number, given a name for each of its texts. No name is -1."""
        codes = [-1 if n is None else self.names.setdefault(n, len(self.names)) for n in distinct]
        if len(self.names) > self._most:
            raise InputError(self._refusal)
        return np.array(codes, np.int64).take(cells.indices)


class _Rows:
    """The rows read so far."""

    def __init__(self, roles: Roles) -> None:
        self._count = 0
        self._unlabelled = 0
        self._roles = roles
        self._columns = [Column(name) for name in roles.features]
        self._classes = _Codes(
            MAX_CLASSES,
            f"the label {roles.label!r} has more than {MAX_CLASSES:,} different values, "
            "the limit: set data.label to a column of classes",
        )
        self._nodes = _Codes(
            MAX_GROUPS,
            f"{roles.node!r} has more than {MAX_GROUPS:,} different values, the limit: "
            "set data.node_column to a coarser column",
        )
        self._labels: list[Integers] = []
        self._groups: list[Integers] = []
        self._times: list[pa.Array] = []
        self._values = bytearray()  # It grows in place, where joining batches would copy them all.

    def read(self, source: Source, spelling: dict[str, str]) -> int:
        """Returns how many of its rows have a label."""
        roles, before = self._roles, self._count
        wanted = filter(None, (roles.label, roles.flag, roles.time, roles.node))
        verbatim = [name for name in wanted if name in spelling]
        selection = ([spelling[name] for name in names] for names in (roles.features, verbatim))
        with reading(source.name, FAULTS):
            for batch in source.batches(*selection):
                self._add(batch, verbatim, source.decimal)
        return self._count - before

    def _add(self, batch: Batch, verbatim: list[str], decimal: str) -> None:
        roles = self._roles
        labels = self._class_indices(dict(zip(verbatim, batch.verbatim, strict=True)))
        labelled = labels >= 0
        self._unlabelled += int(np.count_nonzero(~labelled))
        if not labelled.any():
            return
        if not labelled.all():
            labels, batch = labels[labelled], batch.where(labelled)
        for position, cells in batch.texts.items():
            column = self._columns[position]
            batch.values[:, position] = column.read(cells, decimal, self._count)
            if column.is_full and column.name in roles.kept:
                raise too_varied(column)
        if roles.time:
            self._times.append(as_utf8(batch.verbatim[verbatim.index(roles.time)]))
        if roles.node:
            nodes = Texts.of(batch.verbatim[verbatim.index(roles.node)])
            self._groups.append(self._nodes.of([*nodes.distinct], nodes))
        self._values += batch.values.data
        self._labels.append(labels)
        self._count += len(labels)

    def table(self, sha256: str, notes: list[str]) -> Table:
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
            rows_read=self._count + self._unlabelled,
            dropped_columns=roles.dropped | dropped,
            dropped_rows={"no label": self._unlabelled},
            class_counts={},
            notes=(*notes, *(verdict.note for verdict in verdicts.values() if verdict.note)),
        )
        columns = remaining(roles.features, description.dropped_columns)
        categories = {name: texts for name in columns if (texts := verdicts[name].categories)}
        classes = list(self._classes.names)
        return Table(columns, categories, values, labels, classes, None, description)

    def groups(self) -> tuple[Integers | None, list[str]]:
        """Each row's value in the node column, and those values, in alphabetical order."""
        if not self._groups:
            return None, []
        names = sorted(self._nodes.names, key=alphabetical)
        ranks = np.argsort([self._nodes.names[name] for name in names])
        return ranks.take(np.concatenate(self._groups)), names

    def times(self, chosen_format: str | None) -> Integers | None:
        if not self._times:
            return None
        from gradwire_core.data.times import order_of  # Only a split by time waits for pandas.

        has_office_clock = bool(self._roles.known and self._roles.known.has_office_clock)
        return order_of(pa.chunked_array(self._times), chosen_format, has_office_clock)

    def _class_indices(self, columns: dict[str, pa.Array]) -> Integers:
        """Each row's class, or -1 for a row with no label."""
        roles, cells = self._roles, Texts.of(columns[self._roles.label])
        if torn := [text for text in cells.distinct if "\n" in text]:
            raise InputError(
                f"the label {torn[0][:60]!r} runs over several lines: "
                "close its quotation mark, or put it on one"
            )
        empty = notation.EMPTY | {"-"} if roles.flag else notation.EMPTY
        correct = roles.known.misspelt_classes if roles.known else {}
        names = [None if t.lower() in empty else correct.get(t, t) for t in cells.distinct]
        labels = self._classes.of(names, cells)
        if None in names and roles.flag in columns:
            flags = Texts.of(columns[roles.flag]).where(labels < 0)
            benign = [benign_class_of_flag(flag) for flag in flags.distinct]
            labels[labels < 0] = self._classes.of(benign, flags)
        return labels


def _spelling(source: Source, sources: list[Source], roles: Roles) -> dict[str, str]:
    """The columns that are needed, as this source spells them."""
    own = {name.casefold(): name for name in source.columns}
    needed = [name for name in (roles.label, roles.time, roles.node, *roles.features) if name]
    lacking = [name for name in needed if name.casefold() not in own]
    if source.may_lack(lacking, needed) and roles.label not in lacking:
        own |= {name.casefold(): name for name in lacking}
    elif lacking:
        other = next(s for s in sources if lacking[0].casefold() in map(str.casefold, s.columns))
        raise InputError(
            f"{source.name} and {other.name} differ in the columns {listed(lacking)}: "
            "set data.path to a glob that matches files of one layout"
        )
    return {n: own[n.casefold()] for n in (*needed, roles.flag) if n and n.casefold() in own}
