"""A grid whose cells are shaded by a share, and hold a short text where there is room."""

from collections import defaultdict
from collections.abc import Sequence

from gradwire.reporting.drawing.axes import stride
from gradwire.reporting.drawing.marks import (
    COLUMN,
    FAINT,
    INK,
    LINE,
    MARGIN,
    PAGE,
    WHITE,
    Drawing,
    Path,
    Shape,
    Text,
    blend,
    rectangle,
    shortened,
    text_width,
)
from gradwire.reporting.drawing.styles import add_key, swatch

_SHADE, _SHADES = "#2b3f57", 20
_LONGEST_LABEL = 110
_CELL_FONT = 6.0

Cell = tuple[float, str]  # a share from 0 to 1, and its text


def heat_map(
    cells: Sequence[Sequence[Cell]],
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    row_title: str,
    column_title: str,
    darkest: float = 1,
) -> Drawing:
    """`darkest` is the share with the full shade. A key stands in for texts that do not fit."""
    rows, columns = ([shortened(n, _LONGEST_LABEL) for n in names] for names in (rows, columns))
    left = MARGIN + LINE + 5 + max(map(text_width, rows))
    needed = max(text_width(text, _CELL_FONT) for row in cells for _, text in row) + 2
    width = min(max(left + max(needed, LINE) * len(columns) + MARGIN, COLUMN), PAGE)
    across = min((width - MARGIN - left) / len(columns), 48)
    down = min(max(160 / len(rows), 12), 18, PAGE / len(rows))
    has_texts = across >= needed - 0.01 and down >= LINE - 1

    drawing = Drawing(width, 0)
    shaded: defaultdict[str, list[Path]] = defaultdict(list)
    texts = []
    for i, row in enumerate(cells):
        for j, (share, text) in enumerate(row):
            x, y = left + j * across, MARGIN + i * down
            if share:
                shaded[_shade(share / darkest)].append(rectangle(x, y, across, down))
            if text and has_texts:
                colour = WHITE if share / darkest > 0.55 else INK
                texts.append(Text(x + across / 2, y + down / 2, text, "middle", colour, _CELL_FONT))
    right, bottom = left + across * len(columns), MARGIN + down * len(rows)
    drawing.add(*(Shape(paths, fill=colour) for colour, paths in shaded.items()), *texts)
    rules = [[(left, y), (right, y)] for y in _steps(MARGIN, down, len(rows))]
    rules += [[(x, MARGIN), (x, bottom)] for x in _steps(left, across, len(columns))]
    drawing.add(Shape(rules, stroke=FAINT, width=0.4))

    for i in range(0, len(rows), stride(down, LINE - 1)):
        drawing.add(Text(left - 3, MARGIN + (i + 0.5) * down, rows[i], "end"))
    drawing.add(Text(MARGIN + LINE / 2, (MARGIN + bottom) / 2, row_title, "middle", turned=True))

    longest = max(map(text_width, columns))
    turned = longest + 2 > across
    for j in range(0, len(columns), stride(across, LINE - 1) if turned else 1):
        x = left + (j + 0.5) * across
        if turned:
            drawing.add(Text(x, bottom + 3, columns[j], "end", turned=True))
        else:
            drawing.add(Text(x, bottom + 2 + LINE / 2, columns[j], "middle"))
    bottom += 3 + (longest if turned else LINE)
    drawing.add(Text((left + right) / 2, bottom + LINE / 2 + 1, column_title, "middle"))
    drawing.height = bottom + LINE + MARGIN
    if not has_texts:
        key = {f"{100 * darkest * part:.3g}%": swatch(_shade(part)) for part in (0.1, 0.5, 1)}
        add_key(drawing, key)
    return drawing


def _steps(start: float, size: float, count: int) -> list[float]:
    """Where the rules go. Between small cells there are none."""
    return [start + size * i for i in range(0, count + 1, 1 if size >= LINE - 1 else count)]


def _shade(share: float) -> str:
    """The least share still shows."""
    return blend(WHITE, _SHADE, max(round(share * _SHADES), 1) / _SHADES)
