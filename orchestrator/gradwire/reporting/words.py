"""Small pieces of English."""

import re
from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[object], most: int = 6) -> str:
    """As in "a, b and c"."""
    words = list(map(str, names))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def printable(text: str) -> str:
    """On one line, and with no character that XML or TeX would refuse."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def slug(text: str) -> str:
    """Safe as part of a file's name, on any system and in \\includegraphics."""
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:80]
