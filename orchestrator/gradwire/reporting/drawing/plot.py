"""A frame with two axes, on which series are drawn by their values."""

from collections.abc import Sequence

from gradwire.reporting.drawing.axes import Axis, stride
from gradwire.reporting.drawing.marks import (
    COLUMN,
    FAINT,
    GREY,
    LINE,
    MARGIN,
    Drawing,
    Path,
    Point,
    Shape,
    Text,
    shortened,
    text_width,
)
from gradwire.reporting.drawing.styles import Style

MOST_POINTS = 400  # more than a column's width can show
_MARKERS = 5  # on a long curve
_TICK = 2.5


class Plot(Drawing):
    def __init__(
        self,
        x: Axis,
        y: Axis,
        *,
        width: float = COLUMN,
        inner_height: float = 128,
        room_on_right: float = 0,
        rules: bool = True,
    ) -> None:
        self._x, self._y = x, y
        y_labels = {value: shortened(label, 0.42 * width) for value, label in y.ticks.items()}
        x_label_width = max(map(text_width, x.ticks.values()))
        self._left = MARGIN + (LINE + 2) * bool(y.title) + 2 * _TICK
        self._left += max(map(text_width, y_labels.values()))
        self._right = width - MARGIN - max(room_on_right, x_label_width / 2)
        self._top = MARGIN + LINE / 2
        self._bottom = self._top + inner_height
        super().__init__(width, self._bottom + _TICK + 2 * LINE + 2 * MARGIN)
        self._draw_y_axis(y_labels, rules)
        self._draw_x_axis(x_label_width)
        frame = [(self._left, self._top), (self._left, self._bottom), (self._right, self._bottom)]
        self.add(Shape([frame], stroke=GREY))

    def at(self, x: float, y: float) -> Point:
        return (
            self._left + (self._right - self._left) * self._x.share(x),
            self._bottom - (self._bottom - self._top) * self._y.share(y),
        )

    def curve(self, points: Sequence[Point], style: Style, phase: float = 0) -> None:
        """A few markers name it. Curves that coincide show theirs apart, by `phase` in [0, 1)."""
        path = [self.at(*point) for point in _thinned(points)]
        every = 1 if len(path) <= 2 * _MARKERS else len(path) // _MARKERS
        self.add(style.line(path), style.dots(path[int(phase * every) :: every]))

    def band(
        self, lower: Sequence[Point], upper: Sequence[Point], colour: str, opacity: float = 0.16
    ) -> None:
        outline = [*_thinned(lower), *reversed(_thinned(upper))]
        self.add(Shape([[self.at(*point) for point in outline]], fill=colour, opacity=opacity))

    def dot(self, x: float, y: float, style: Style, x_error: float = 0, y_error: float = 0) -> None:
        errors = [(dx, dy) for dx, dy in ((x_error, 0), (0, y_error)) if dx or dy]
        whiskers = [[self.at(x - dx, y - dy), self.at(x + dx, y + dy)] for dx, dy in errors]
        self.add(Shape(whiskers, stroke=style.colour, width=0.8), style.dots([self.at(x, y)]))

    def corners(self, x: tuple[float, float], y: tuple[float, float]) -> Path:
        """Of the box that spans two ranges."""
        return [self.at(x[0], y[0]), self.at(x[1], y[0]), self.at(x[1], y[1]), self.at(x[0], y[1])]

    def level(self, y: float, style: Style) -> None:
        self.add(style.line([self.at(self._x.start, y), self.at(self._x.end, y)]))

    def divide_rows(self) -> None:
        """On an axis of names."""
        for row in range(1, len(self._y.ticks)):
            self.level(row - 0.5, Style(GREY, width=0.3))

    def label(self, x: float, y: float, text: str) -> None:
        """To the right of a point."""
        left, middle = self.at(x, y)
        self.add(Text(left + 5, middle, text, size=6))

    def _draw_y_axis(self, labels: dict[float, str], rules: bool) -> None:
        every = stride((self._bottom - self._top) / len(labels), LINE - 1)
        for value, label in list(labels.items())[::every]:
            _, y = self.at(self._x.start, value)
            if rules:
                self.add(Shape([[(self._left, y), (self._right, y)]], stroke=FAINT, width=0.4))
            self.add(Shape([[(self._left - _TICK, y), (self._left, y)]], stroke=GREY))
            self.add(Text(self._left - 2 * _TICK, y, label, "end"))
        middle = (self._top + self._bottom) / 2
        self.add(Text(MARGIN + LINE / 2, middle, self._y.title, "middle", turned=True))

    def _draw_x_axis(self, label_width: float) -> None:
        free_from = 0.0
        for value, label in self._x.ticks.items():
            x, _ = self.at(value, self._y.start)
            self.add(Shape([[(x, self._top), (x, self._bottom)]], stroke=FAINT, width=0.4))
            self.add(Shape([[(x, self._bottom), (x, self._bottom + _TICK)]], stroke=GREY))
            if x >= free_from:
                self.add(Text(x, self._bottom + _TICK + LINE / 2 + 1, label, "middle"))
                free_from = x + label_width + 1
        half = text_width(self._x.title) / 2
        middle = min((self._left + self._right) / 2, self.width - MARGIN - half)
        self.add(Text(middle, self._bottom + _TICK + 1.5 * LINE + 2, self._x.title, "middle"))


def _thinned(points: Sequence[Point]) -> Sequence[Point]:
    """Each stretch keeps its lowest and highest point, so that no dip or peak is lost."""
    if len(points) <= MOST_POINTS:
        return points
    length = -(-2 * len(points) // MOST_POINTS)
    stretches = (range(len(points))[i : i + length] for i in range(0, len(points), length))
    kept = {pick(some, key=lambda i: points[i][1]) for some in stretches for pick in (min, max)}
    return [points[index] for index in sorted({0, *kept, len(points) - 1})]
