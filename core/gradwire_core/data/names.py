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


def escaped(name: str) -> str:
    """A name as it is read from a Windows-1252 file, whichever kind of file it came from."""
    return name.encode("cp1252", "backslashreplace").decode("ascii", "backslashreplace")


def alphabetical(name: str) -> tuple[int, str]:
    """A sort key that puts 2 before 10, and orders `é` as it does the escaped byte `\\xe9`."""
    in_ascii = name.encode("ascii", "backslashreplace").decode()
    return len(name) if name.isdecimal() else 1 << 30, in_ascii.lower()


def numbered_columns(count: int) -> list[str]:
    """Names for a file that gives none."""
    return [f"column_{number}" for number in range(1, count + 1)]


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}: save fewer"
        )


def column_names(header: list[str]) -> list[str]:
    """Names without their padding. Empty and repeated ones are named as pandas names them."""
    check_width(len(header))
    names: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = stem = cell.strip() or f"Unnamed: {position}"
        while name.casefold() in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name.casefold()] = name
    return list(names.values())


def match(wanted: list[str], names: list[str]) -> dict[str, str]:
    """Pair each wanted name with one of `names` if it can, the closest spellings first."""
    found: dict[str, str] = {}
    for spelling in (str, escaped, fold, bare):
        taken = set(found.values())
        free = {spelling(name): name for name in reversed(names) if name not in taken}
        for name in wanted:
            if name not in found and spelling(name) and spelling(name) in free:
                found[name] = free.pop(spelling(name))
    return found


def find(wanted: str, names: list[str], setting: str, kind: str) -> str:
    """The one of `names` that the user means by `wanted`."""
    if found := match([wanted], names):
        return found[wanted]
    folded = {fold(name): name for name in names}
    nearest = [folded[name] for name in get_close_matches(fold(wanted), folded, cutoff=0)]
    raise InputError(f"{setting}: there is no {kind} {wanted!r}. The nearest are {listed(nearest)}")


def listed(names: Iterable[str], most: int = 8) -> str:
    quoted = [f"'{name[:60]}'" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if quoted[most:] else "")
