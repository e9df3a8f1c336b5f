"""What a column turns out to be, once all of it has been read."""

from typing import NamedTuple

from gradwire_core.data import leaks, notation
from gradwire_core.data.cells import Column
from gradwire_core.data.columns import Roles
from gradwire_core.data.dataset import Floats, Integers
from gradwire_core.data.limits import MAX_CATEGORIES
from gradwire_core.data.names import bare, fold, listed
from gradwire_core.errors import InputError

_TOO_VARIED = f"text with more than {MAX_CATEGORIES:,} different values"


class Verdict(NamedTuple):
    categories: list[str] | None = None
    dropped: str | None = None
    note: str | None = None


def judge(column: Column, values: Floats, labels: Integers, roles: Roles) -> Verdict:
    """Numbers, categories or no feature at all. For categories, `values` become their indices."""
    is_kept = column.name in roles.kept
    is_known_text = roles.known is not None and bare(column.name) in roles.known.text
    if is_known_text or not column.holds_numbers(values):
        verdict = _as_text(column, values, is_kept)
    else:
        verdict = _as_numbers(column)
    is_text = bool(verdict.categories)
    # The features of a recognised set are those of its papers, whatever a sample of it suggests.
    is_standard = is_known_text or (column.name in roles.standard and not is_text)
    if verdict.dropped or is_kept or is_standard:
        return verdict
    leak = (None if is_text else leaks.by_order(values)) or leaks.by_values(values, labels, is_text)
    return Verdict(dropped=leak) if leak else verdict


def _as_numbers(column: Column) -> Verdict:
    if not column.words:
        return Verdict()
    refuse_quantities(column.name, list(column.words))
    words = listed(column.words)
    return Verdict(note=f"Words among the numbers of {column.name!r} count as empty: {words}.")


def refuse_quantities(column: str, words: list[str]) -> None:
    """Words among numbers count as empty, unless they are probably numbers after all."""
    if word := next(filter(notation.is_almost_a_number, words), None):
        raise _unreadable(column, word)
    if notation.are_quantities(words):
        raise _unreadable(column, words[0])


def _as_text(column: Column, values: Floats, is_kept: bool) -> Verdict:
    if not is_kept:
        words = list(column.words)
        if leak := leaks.by_texts(words):
            return Verdict(dropped=leak)
        if notation.are_quantities(words):
            raise _unreadable(column.name, words[0])
    categories = column.as_categories(values)
    if len(categories) > MAX_CATEGORIES:
        if is_kept:
            raise too_varied(column)
        return Verdict(dropped=_TOO_VARIED)
    # In flags and codes, unlike in labels, letter case can be the whole meaning.
    if len(set(map(fold, categories))) < len(categories):
        note = f"Categories of {column.name!r} that differ only in case or spacing stay apart."
        return Verdict(categories, note=note)
    return Verdict(categories)


def too_varied(column: Column) -> InputError:
    return InputError(f"{column.name!r} is {_TOO_VARIED}, the limit: take it out of data.keep")


def _unreadable(column: str, word: str) -> InputError:
    return InputError(
        f"the column {column!r} holds {word!r}, which is not a plain number with the file's "
        "decimal mark: write it as one, or train with the column in data.drop"
    )
