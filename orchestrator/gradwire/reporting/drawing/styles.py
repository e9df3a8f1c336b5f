"""How a series is told from the others, and the key that says so."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gradwire.reporting.drawing.marks import (
    LINE,
    MARGIN,
    WHITE,
    Drawing,
    Path,
    Point,
    Shape,
    Text,
    polygon,
    shortened,
    text_width,
)

# (radius, corners, turn). The radii give them about the same weight.
CIRCLE, SQUARE, DIAMOND = (2.2, 16, 0.0), (2.7, 4, 1 / 8), (2.9, 4, 0.0)
UP, DOWN, RIGHT = (3.0, 3, 0.0), (3.0, 3, 1 / 2), (3.0, 3, 1 / 4)
MARKERS = (CIRCLE, SQUARE, UP, DIAMOND, DOWN, RIGHT)

_SAMPLE = 13  # the length of a line in a key


@dataclass(frozen=True)
class Style:
    colour: str
    marker: tuple[float, int, float] | None = None
    dash: tuple[float, ...] = ()
    width: float = 1.1  # 0: no line
    hollow: bool = False

    def line(self, *paths: Path) -> Shape:
        return Shape(paths, stroke=self.colour, width=self.width, dash=self.dash)

    def dots(self, points: Iterable[Point]) -> Shape:
        paths = [polygon(point, *self.marker) for point in points] if self.marker else []
        return Shape(paths, stroke=self.colour, fill=WHITE if self.hollow else self.colour)


def swatch(colour: str) -> Style:
    return Style(colour, marker=(4.0, 4, 1 / 8), width=0)


def add_key(drawing: Drawing, styles: Mapping[str, Style]) -> None:
    """Below the drawing, which grows by as many lines as it takes."""
    room = drawing.width - 2 * MARGIN
    x = drawing.width
    for name, style in styles.items():
        sample = _SAMPLE if style.width else _SAMPLE / 2
        label = shortened(name, room - sample - 3)
        width = sample + 3 + text_width(label)
        if x + width > MARGIN + room:
            x, drawing.height = MARGIN, drawing.height + LINE + 1
        y = drawing.height - LINE / 2 - 1
        if style.width:
            drawing.add(style.line([(x, y), (x + sample, y)]))
        drawing.add(style.dots([(x + sample / 2, y)]), Text(x + sample + 3, y, label))
        x += width + 5
