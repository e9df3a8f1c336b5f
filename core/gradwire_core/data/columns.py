"""Which column is the label and which are features, decided from the header alone."""

from collections.abc import Container
from dataclasses import dataclass

from gradwire_core.data import leaks
from gradwire_core.data.known import KnownSet, recognise
from gradwire_core.data.names import bare, find, first_present, listed, numbered_columns
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings

# In order of preference: the kind of attack says more than a flag beside it.
KIND_NAMES = ("attacktype", "attackcat", "detailedlabel", "detlabel", "attack")
LABEL_NAMES = (*KIND_NAMES, "label", "labels", "class", "target")


@dataclass(frozen=True)
class Roles:
    known: KnownSet | None
    label: str
    flag: str | None  # says attack or not, beside a label that is empty for benign rows
    time: str | None
    node: str | None
    features: list[str]
    kept: set[str]  # features that the user insists on
    dropped: dict[str, str]
    standard: set[str]  # the columns of a recognised set, without those added at either end


def assign_roles(columns: list[str], settings: DataSettings, nested: Container[str] = ()) -> Roles:
    known = recognise(columns)
    label = _label(columns, settings.label, known)
    kept = {find(name, columns, "data.keep", "column") for name in settings.keep}
    unwanted = {find(name, columns, "data.drop", "column") for name in settings.drop}
    if label in kept | unwanted:
        raise InputError(f"{label!r} is the label: take it out of data.keep and data.drop")
    if both := kept & unwanted:
        raise InputError(f"data.keep and data.drop both name {listed(sorted(both))}: choose one")

    flag = first_present(["label"], columns) if bare(label) in KIND_NAMES else None
    time, node = (
        find(name, columns, setting, "column") if name else None
        for setting, name in (
            ("data.time_column", settings.time_column),
            ("data.node_column", settings.node_column),
        )
    )

    def reason_to_drop(name: str) -> str | None:
        if name in unwanted:
            return "named in data.drop"
        if name in (time, node):
            return "it orders the split" if name == time else "it names each row's node"
        if name in nested:
            return "lists, and not single values"
        return (known.dropped.get(bare(name)) if known else None) or leaks.by_name(name)

    others = [name for name in columns if name != label]
    dropped = {name: why for name in others if name not in kept and (why := reason_to_drop(name))}
    features, standard = remaining(others, dropped), _standard(columns, label, known)
    return Roles(known, label, flag, time, node, features, kept, dropped, standard)


def remaining(columns: list[str], dropped: dict[str, str]) -> list[str]:
    if features := [name for name in columns if name not in dropped]:
        return features
    raise InputError(
        f"no feature is left after dropping {listed(dropped)}: "
        "restore some with data.keep, or shorten data.drop"
    )


def _standard(columns: list[str], label: str, known: KnownSet | None) -> set[str]:
    if not known:
        return set()
    own = [position for position, name in enumerate(columns) if bare(name) in known.signature]
    end = columns.index(label)
    return set(columns[own[0] : end if end > own[-1] else None])


def _label(columns: list[str], chosen: str | None, known: KnownSet | None) -> str:
    if chosen is not None:
        return find(chosen, columns, "data.label", "column")
    if usual := first_present((*(known.labels if known else ()), *LABEL_NAMES), columns):
        return usual
    if columns == numbered_columns(len(columns)):
        raise InputError(
            f"it has no header, so its columns are column_1 to {columns[-1]}: name the label, as "
            f"in data.label={columns[-1]}, or name them all with data.columns"
        )
    likely = [name for name in columns if leaks.by_name(name) == leaks.ANOTHER_LABEL]
    raise InputError(
        "no column is recognisable as the label: name it with data.label. "
        f"Candidates are {listed(dict.fromkeys([*likely, *reversed(columns)]))}"
    )
