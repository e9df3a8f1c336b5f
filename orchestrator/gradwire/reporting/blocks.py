"""What a report is made of, whether it goes on the page or into files."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from gradwire.reporting.drawing.marks import Drawing
from gradwire.reporting.drawing.svg import to_svg
from gradwire.reporting.spread import Spread


@dataclass(frozen=True)
class Cell:
    text: str
    figure: Spread | None = None  # in full precision, for CSV
    is_best: bool = False
    colour: str | None = None
    link: str | None = None


Row = Mapping[str, Cell | str | None]  # by column


@dataclass(eq=False)
class Table:
    name: str
    caption: str
    rows: Sequence[Row]
    labels: int = 1  # how many columns, on the left, only say what a row is about
    blocks_by: Sequence[str] = ()  # the columns that a block of rows has in common

    @cached_property
    def columns(self) -> list[str]:
        """One with nothing to show is left out."""
        named = dict.fromkeys(column for row in self.rows for column in row)
        return [column for column in named if any(row.get(column) for row in self.rows)]

    @cached_property
    def cells(self) -> list[list[Cell]]:
        found = ([row.get(column) or "" for column in self.columns] for row in self.rows)
        return [[Cell(one) if isinstance(one, str) else one for one in row] for row in found]

    def starts_block(self, index: int) -> bool:
        """Whether a row opens a new block of rows, after the first."""
        return index > 0 and any(
            self.rows[index][column] != self.rows[index - 1][column] for column in self.blocks_by
        )

    @cached_property
    def flush_left(self) -> list[bool]:
        """Columns of words are, and columns of figures are not."""
        return [
            index < self.labels or not any(_is_figure(row[index]) for row in self.cells)
            for index in range(len(self.columns))
        ]

    def __bool__(self) -> bool:
        return len(self.columns) > self.labels


@dataclass(eq=False)
class Figure:
    name: str
    caption: str
    drawing: Drawing

    @cached_property
    def svg(self) -> str:
        return to_svg(self.drawing, self.caption)


class Section:
    def __init__(
        self, title: str, blocks: Iterable["Block | None"], *, folded: bool = False, scope: str = ""
    ) -> None:
        """`scope` tells its files from those of the sections like it."""
        self.title, self.folded, self.scope = title, folded, scope
        self.blocks = [block for block in blocks if block]

    def __bool__(self) -> bool:
        return bool(self.blocks)

    def exhibits(self, *scopes: str) -> Iterator[tuple[str, Table | Figure]]:
        """Its tables and figures at any depth, each with its full name."""
        for block in self.blocks:
            if isinstance(block, Section):
                yield from block.exhibits(*scopes, self.scope)
            elif not isinstance(block, str):
                yield " ".join([block.name, *scopes, self.scope]), block


def _is_figure(cell: Cell) -> bool:
    return bool(cell.figure or re.match(r"[<>]? ?\.?\d", cell.text))


Block = Section | Table | Figure | str  # a string is a paragraph
