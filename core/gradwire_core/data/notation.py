"""Numbers as files write them: with a decimal point or a decimal comma, grouped or not."""

import math
import re
import unicodedata
from collections.abc import Iterable

from gradwire_core.errors import InputError

EMPTY = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?"})

# A dash is an empty feature, as in Zeek's logs, but it can be a label, as the opposite of `+`.
_CONSTANTS = {"true": 1.0, "false": 0.0} | dict.fromkeys([*EMPTY, "-"], math.nan)
_GROUPING = " '\u2019"
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d?\d?([{other}{_GROUPING}]\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[-+]?\d+)?|[-+]?inf(inity)?"
    )
    for mark, other in (".,", ",.")
}
_FOR_FLOAT = {mark: str.maketrans(mark, ".", other + _GROUPING) for mark, other in (".,", ",.")}
_ALMOST_A_NUMBER = re.compile(rf"[-+($€£ ]*[.,]?\d[\d.,{_GROUPING}]*(e[-+]?\d+)?[-%)$€£]?", re.I)
_WITH_A_UNIT = re.compile(r"[-+]?\d[\d.,]* ?[^\d\s]{1,8}")


def parse(text: str, decimal: str) -> float | None:
    """The number in a cell, NaN for an empty cell, or None for a word."""
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("\N{MINUS SIGN}", "-")
    if _NUMBERS[decimal].fullmatch(text):
        return float(text.translate(_FOR_FLOAT[decimal]))
    return _CONSTANTS.get(text)


def is_almost_a_number(word: str) -> bool:
    """Whether a word is likely a quantity in some other notation, such as `12%` or `1,5`."""
    return bool(_ALMOST_A_NUMBER.fullmatch(word))


def are_quantities(words: list[str]) -> bool:
    """Whether a column's words are numbers after all. A few with units, as `4G`, may be names."""
    have_units = len(words) > 10 and all(map(_WITH_A_UNIT.fullmatch, words))
    return bool(words) and (have_units or all(map(is_almost_a_number, words)))


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The mark under which most cells are numbers. `1,234` is one under both."""
    lead_of_comma, doubtful = 0, None
    for cell in cells:
        if "," in cell or "." in cell:
            as_point, as_comma = parse(cell, "."), parse(cell, ",")
            lead_of_comma += (as_point is None) - (as_comma is None)
            # Only where semicolons separate cells is a point at all likely to group thousands.
            if None not in (as_point, as_comma) and ("," in cell or delimiter == ";"):
                doubtful = cell
    if doubtful and not lead_of_comma:
        raise InputError(
            f"nothing shows whether {doubtful!r} has a decimal mark or a thousands separator: "
            "save the file with commas between cells, decimal points and no thousands separators"
        )
    return "," if lead_of_comma > 0 else "."
