"""All that a drawing can hold. Lengths are in points, from the top left corner."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

COLUMN = 252.0  # of a two-column paper
PAGE = 516.0
FONT_SIZE = 7.0
LINE = 10.0  # from one line of text to the next
MARGIN = 3.0
INK, GREY, FAINT, WHITE = "#222222", "#777777", "#e4e4e4", "#ffffff"

Point = tuple[float, float]
Path = Sequence[Point]


@dataclass(frozen=True)
class Shape:
    """Polygons if it has a fill, and otherwise open lines."""

    paths: Sequence[Path]
    stroke: str | None = None
    fill: str | None = None
    width: float = 0.6
    dash: tuple[float, ...] = ()
    opacity: float = 1


@dataclass(frozen=True)
class Text:
    """One line, whose middle is at `y`. If it is turned, it reads upwards."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    colour: str = INK
    size: float = FONT_SIZE
    turned: bool = False

    @property
    def baseline(self) -> Point:
        drop = 0.35 * self.size
        return (self.x + drop, self.y) if self.turned else (self.x, self.y + drop)


@dataclass
class Drawing:
    width: float
    height: float
    marks: list[Shape | Text] = field(default_factory=list)

    def add(self, *marks: Shape | Text) -> None:
        self.marks.extend(marks)


def rectangle(x: float, y: float, width: float, height: float) -> Path:
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def polygon(centre: Point, radius: float, corners: int = 24, turn: float = 0) -> Path:
    """A regular one, clockwise from the top. With enough corners, it is a circle."""
    angles = (math.tau * (corner / corners + turn) for corner in range(corners))
    return [(centre[0] + radius * math.sin(a), centre[1] - radius * math.cos(a)) for a in angles]


def blend(colour: str, other: str, share: float) -> str:
    """`share` of the way from `colour` to `other`."""
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(start + (end - start) * share) for start, end in pairs).hex()


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """Generous, because the reader's browser picks the font."""
    return size * sum(map(_character_width, text))


def shortened(text: str, width: float) -> str:
    """Cut in the middle, because names that are alike differ at one end."""
    if text_width(text) <= width:
        return text
    cuts = (f"{text[:n]}…{text[-n:]}" for n in range(min(len(text) // 2, int(width)), 0, -1))
    return next((cut for cut in cuts if text_width(cut) <= width), "…")


def _character_width(character: str) -> float:
    if character in "ijlI.,:;'| ":
        return 0.34
    if character in "frt()[]-/!":
        return 0.43
    if character in "mwMW@%&<>=+#~^" or not character.isascii():
        return 1.25 if unicodedata.east_asian_width(character) in "WF" else 1
    return 0.78 if character.isupper() else 0.65
