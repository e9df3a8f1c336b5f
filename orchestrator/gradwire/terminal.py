"""Users' names for columns and classes, shown as text."""

from collections.abc import Sequence


def printable(line: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in line)


def aligned(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """The first `left` columns are text, and the others figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{text:{'<' if n < left else '>'}{widths[n]}}" for n, text in enumerate(row))
        for row in rows
    ]
