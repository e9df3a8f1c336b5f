"""Text for people, the same on a terminal and in a report."""

import re
from collections.abc import Iterable, Sequence
from operator import call


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[object], most: int = 6) -> str:
    """As in "a, b and c"."""
    words = list(map(str, names))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would obey, or XML or TeX refuse."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def aligned(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """The first `left` columns are text, and the others figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust] * left + [str.rjust] * len(widths)
    return ["  ".join(map(call, pads, row, widths)).rstrip() for row in rows]


def slug(text: str) -> str:
    """Safe as part of a file's name, on any system and in \\includegraphics."""
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:80]
