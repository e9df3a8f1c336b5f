"""Names of columns and classes, as people spell them."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from gradwire_core.data.limits import MAX_COLUMNS
from gradwire_core.errors import InputError


def fold(name: str) -> str:
    """The same text for names that differ only in letter case or spacing."""
    return "".join(name.casefold().split())


def snake(name: str) -> str:
    """`src_ip` for `Src IP`, `src.ip` and `SRC-IP`."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def bare(name: str) -> str:
    """`srcip` for all of those, and for `SrcIP`."""
    return snake(name).replace("_", "")


def first_present(usual: Iterable[str], names: list[str]) -> str | None:
    """The first of some bare names that is among `names`, as it is spelled there."""
    spellings = {bare(name): name for name in reversed(names)}
    return next((spellings[name] for name in usual if name in spellings), None)


def alphabetical(name: str) -> tuple[int, str]:
    """A sort key that puts 2 before 10, and orders `é` as it does the escaped byte `\\xe9`."""
    escaped = name.encode("ascii", "backslashreplace").decode()
    return len(name) if name.isdecimal() else 1 << 30, escaped.lower()


def column_names(header: list[str]) -> list[str]:
    """Names without their padding. Empty and repeated ones are named as pandas names them."""
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"it has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}: save fewer"
        )
    names: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = stem = cell.strip() or f"Unnamed: {position}"
        while name.casefold() in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name.casefold()] = name
    return list(names.values())


def find(wanted: str, names: list[str], setting: str, kind: str) -> str:
    """The one of `names` that the user means by `wanted`."""
    for spelling in (str, fold, bare):
        for name in names:
            if spelling(wanted) and spelling(name) == spelling(wanted):
                return name
    folded = {fold(name): name for name in names}
    nearest = [folded[name] for name in get_close_matches(fold(wanted), folded, cutoff=0)]
    raise InputError(f"{setting}: there is no {kind} {wanted!r}. The nearest are {listed(nearest)}")


def listed(names: Iterable[str], most: int = 8) -> str:
    quoted = [f"'{name[:60]}'" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if quoted[most:] else "")
