"""What a column turns out to be, once all of it has been read."""

from typing import NamedTuple

from gradwire_core.data import leaks, notation
from gradwire_core.data.cells import Column
from gradwire_core.data.columns import Roles
from gradwire_core.data.dataset import Floats, Integers
from gradwire_core.data.limits import MAX_CATEGORIES
from gradwire_core.data.names import listed, snake
from gradwire_core.errors import InputError


class Verdict(NamedTuple):
    categories: list[str] | None = None
    dropped: str | None = None
    note: str | None = None


def judge(column: Column, values: Floats, labels: Integers, roles: Roles) -> Verdict:
    """Numbers, categories or no feature at all. For categories, `values` become their indices."""
    words, is_kept = list(column.words), column.name in roles.kept
    if not is_kept and (reason := leaks.by_texts(words)) and not column.holds_numbers(values):
        return Verdict(dropped=reason)

    verdict = Verdict()
    is_known_text = roles.known is not None and snake(column.name) in roles.known.text
    if is_known_text or column.is_full or (words and not column.holds_numbers(values)):
        verdict = Verdict(column.as_categories(values))
    elif words:
        note = f"Words among the numbers of {column.name!r} count as empty cells: {listed(words)}."
        verdict = Verdict(note=note)
    if not verdict.categories or all(map(notation.is_almost_a_number, words)):
        column.refuse_other_notations()

    if verdict.categories and len(verdict.categories) > MAX_CATEGORIES:
        reason = f"text with more than {MAX_CATEGORIES:,} different values"
        if is_kept:
            raise InputError(f"{column.name!r} is {reason}, the limit: take it out of data.keep")
        return Verdict(dropped=reason)
    # The features of a recognised set are those of its papers, whatever a sample of it suggests.
    if not is_kept and not roles.known:
        reason = leaks.by_values(values, labels, is_text=bool(verdict.categories))
        return Verdict(dropped=reason) if reason else verdict
    return verdict
