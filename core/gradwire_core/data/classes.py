"""From labels as they are written to classes, the benign one first."""

import re
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from gradwire_core.data.names import alphabetical, escaped, find, first_present, fold, listed, snake
from gradwire_core.data.table import Table
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings

BENIGN_NAMES = ("benign", "normal", "benigntraffic", "normaltraffic", "legitimate", "noattack")
# In a column of these names, 0 or false means "no attack". In any other it could mean anything.
FLAG_COLUMNS = r"label|(.+_)?(attack|malicious|anomaly|intrusion)(_label)?"
# CICIDS2017's Windows-1252 dash, and what copies of the set have made of it, after NFKC.
DASHES = r" (\\x96|\x96|\u2013|\ufffd|\u00ef\u00bf1\u20442) "


def name_classes(table: Table, settings: DataSettings) -> Table:
    table = _merge_families(_merge_spellings(table), settings.families)
    benign = _benign(table, settings.benign)
    names = table.classes
    if settings.task == "binary" and len(names) > 2:
        if benign is None:
            raise InputError(
                "data.task=binary needs the benign class, and none is recognisable among "
                f"{listed(names)}: name it with data.benign"
            )
        attack = "Attack" if fold(benign) != "attack" else "Other"
        names = [name if name == benign else attack for name in names]
    return renamed(table, names, benign)


def benign_class_of_flag(flag: str) -> str | None:
    """The class of a row that has only a flag, if that says no attack."""
    return "Normal" if fold(flag) in ("0", "0.0", "false") else first_present(BENIGN_NAMES, [flag])


def require_two_classes(table: Table) -> None:
    if len(table.classes) < 2:
        raise InputError(
            f"every row of {table.description.label!r} has the single class "
            f"{listed(table.classes)}: add files with other classes, or change data.label"
        )


def renamed(table: Table, names: list[str], benign: str | None) -> Table:
    """Call class i `names[i]`. Classes of one name become one, and those with no rows go."""
    used = dict.fromkeys(names[index] for index in np.flatnonzero(np.bincount(table.labels)))
    classes = sorted(used, key=lambda name: (name != benign, alphabetical(name)))
    indices = np.array([classes.index(name) if name in used else -1 for name in names])
    return replace(
        table, labels=indices[table.labels], classes=classes, benign=0 if benign in used else None
    )


def _merge_spellings(table: Table) -> Table:
    """Give labels that differ only in case or spacing their commonest spelling."""
    readable = [_readable(name) for name in table.classes]
    keys = [fold(escaped(name.lower())) for name in readable]  # Files may differ in encoding.
    spellings: dict[str, str] = {}
    for index in np.argsort(-np.bincount(table.labels, minlength=len(readable)), kind="stable"):
        spellings.setdefault(keys[index], readable[index])
    names = [spellings[key] for key in keys]
    merged = [f"{old} = {new}" for old, new in zip(readable, names, strict=True) if old != new]
    if merged:
        table = table.noting(f"Labels that differ in case or spacing are one: {listed(merged)}.")
    return renamed(table, names, benign=None)


def _merge_families(table: Table, families: Mapping[str, tuple[str, ...]]) -> Table:
    if not families:
        return table
    family_of: dict[str, str] = {}
    unused = []
    for family, members in families.items():
        for member in members:
            pattern = fold(_readable(member)).replace("[", "[[]")  # only * and ? are wild
            if not (found := [name for name in table.classes if fnmatchcase(fold(name), pattern)]):
                unused.append(member)
            for name in found:
                if family_of.setdefault(name, family) != family:
                    raise InputError(
                        f"data.families puts {name!r} in both {family_of[name]!r} and {family!r}"
                    )
    if unused:
        table = table.noting(f"No label matches these in data.families: {listed(unused)}.")
    spelling = {fold(family): family for family in families}
    names = [family_of.get(name, spelling.get(fold(name), name)) for name in table.classes]
    return renamed(table, names, benign=None)


def _readable(label: str) -> str:
    whole_number = re.fullmatch(r"(-?\d+)[.,]0+", label)
    return whole_number[1] if whole_number else re.sub(DASHES, " - ", " ".join(label.split()))


def _benign(table: Table, chosen: str | None) -> str | None:
    if chosen is not None:
        return find(_readable(chosen), table.classes, "data.benign", "class")
    is_flag = re.fullmatch(FLAG_COLUMNS, snake(table.description.label))
    if is_flag and list(map(fold, table.classes)) in (["0", "1"], ["false", "true"]):
        return table.classes[0]
    return first_present(BENIGN_NAMES, table.classes)
