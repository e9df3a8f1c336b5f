"""Each framework's colour, marker and dash, the same in every figure of every report."""

from dataclasses import replace

from gradwire.reporting.drawing.marks import INK, WHITE, blend
from gradwire.reporting.drawing.styles import MARKERS, Style
from gradwire.results.headline import HANDING_OFF
from gradwire_core.frameworks import FRAMEWORKS

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#000000", "#0072b2", "#e69f00", "#d55e00", "#009e73", "#cc79a7", "#56b4e9")
_DASHES = ((), (4, 1.5), (1.2, 1.2), (5, 1.5, 1.2, 1.5))
_TINTS = ((WHITE, 0), (INK, 0.65), (WHITE, 0.4))

STYLES = {
    name: Style(_COLOURS[i], MARKERS[i % len(MARKERS)], _DASHES[parts.pooled])
    for i, (name, parts) in enumerate(FRAMEWORKS.items())
}
PROTOCOLS = {
    name + suffix: replace(style, hollow=True, dash=_DASHES[2]) if suffix else style
    for name, style in STYLES.items()
    for suffix in ("", HANDING_OFF)
}


def one_of_many(number: int) -> Style:
    """Marks for series that are not frameworks. The first 84 all differ."""
    turn, marker = divmod(number, len(MARKERS))
    return Style(_COLOURS[number % len(_COLOURS)], MARKERS[marker], hollow=bool(turn % 2))


def variant(style: Style, number: int) -> Style:
    """For several runs of one framework in one figure."""
    return replace(
        style,
        colour=blend(style.colour, *_TINTS[number % len(_TINTS)]),
        marker=MARKERS[number % len(MARKERS)],
        dash=_DASHES[number % len(_DASHES)],
    )
