"""A drawing as a PDF page of its own size, with embedded TrueType fonts, as publishers ask."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from io import BytesIO

from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.pdfgen.canvas import Canvas

from gradwire.reporting.drawing.marks import Drawing, Shape, Text
from gradwire.words import printable

_NON_ZERO_WINDING = 1  # as in SVG: where polygons overlap, there is no hole
_LATIN = "Vera.ttf"  # ReportLab's own, and the Latin letters of the SVG's DejaVu Sans
_EAST_ASIAN = "STSong-Light"  # not embedded: PDF readers bring their own


def to_pdf(drawing: Drawing, description: str) -> bytes:
    file = BytesIO()
    size = (drawing.width, drawing.height)
    canvas = Canvas(file, size, invariant=True, initialFontName=_font_for(""))  # type: ignore[arg-type]
    canvas.setTitle(printable(description))
    canvas.setLineJoin(1)
    canvas.transform(1, 0, 0, -1, 0, drawing.height)
    for mark in drawing.marks:
        canvas.saveState()
        if isinstance(mark, Text):
            _write(canvas, mark)
        elif mark.paths:
            _draw(canvas, mark)
        canvas.restoreState()
    canvas.save()
    return file.getvalue()


def _draw(canvas: Canvas, shape: Shape) -> None:
    outline = canvas.beginPath()
    for first, *others in shape.paths:
        outline.moveTo(*first)
        for point in others:
            outline.lineTo(*point)
        if shape.fill:
            outline.close()
    if shape.fill:
        canvas.setFillColor(shape.fill, shape.opacity)
    if shape.stroke:
        canvas.setStrokeColor(shape.stroke, shape.opacity)
        canvas.setLineWidth(shape.width)
        canvas.setDash(list(shape.dash))
    canvas.drawPath(outline, bool(shape.stroke), bool(shape.fill), fillMode=_NON_ZERO_WINDING)


def _write(canvas: Canvas, mark: Text) -> None:
    text = printable(mark.text)
    canvas.transform(1, 0, 0, -1, *mark.baseline)
    canvas.rotate(90 * mark.turned)
    canvas.setFillColor(mark.colour)
    canvas.setFont(_font_for(text), mark.size)
    before = {"start": 0, "middle": 0.5, "end": 1}[mark.anchor]
    canvas.drawString(-before * canvas.stringWidth(text), 0, text)


@cache
def _font_for(text: str) -> str:
    """The name of the first font that has all of its characters."""
    for file in _font_files():
        if _characters(file).issuperset(map(ord, text)):
            return _registered(file)
    registerFont(UnicodeCIDFont(_EAST_ASIAN))
    return _EAST_ASIAN


def _font_files() -> Iterator[str]:
    yield _LATIN
    from matplotlib.font_manager import findfont, findSystemFonts  # slow, and seldom needed

    yield findfont("DejaVu Sans")
    yield from sorted(findSystemFonts())


@cache
def _characters(file: str) -> frozenset[int]:
    with suppress(TTFError):  # it has no TrueType outlines, or may not be embedded
        return frozenset(TTFont(file, file).face.charToGlyph)
    return frozenset()


@cache
def _registered(file: str) -> str:
    registerFont(TTFont(file, file))
    return file
