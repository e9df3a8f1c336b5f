"""A drawing as SVG, whose text stays text."""

from xml.etree.ElementTree import Element, SubElement, tostring

from gradwire.reporting.drawing.marks import FONT_SIZE, WHITE, Drawing, Shape, Text
from gradwire.words import printable

FONTS = "'DejaVu Sans', Verdana, sans-serif"


def to_svg(drawing: Drawing, description: str) -> str:
    width, height = f"{drawing.width:.0f}", f"{drawing.height:.0f}"
    root = Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "width": f"{width}pt",
            "height": f"{height}pt",
            "viewBox": f"0 0 {width} {height}",
            "role": "img",
            "aria-label": printable(description),
            "font-family": FONTS,
            "font-size": f"{FONT_SIZE:g}",
            "text-rendering": "geometricPrecision",
            "stroke-linejoin": "round",
        },
    )
    SubElement(root, "rect", {"width": width, "height": height, "fill": WHITE})
    for mark in drawing.marks:
        if isinstance(mark, Shape) and mark.paths:
            SubElement(root, "path", _of_shape(mark))
        elif isinstance(mark, Text) and mark.text:
            SubElement(root, "text", _of_text(mark)).text = printable(mark.text)
    return tostring(root, encoding="unicode")


def _of_shape(shape: Shape) -> dict[str, str]:
    close = "z" if shape.fill else ""
    paths = (" ".join(f"{x:.1f},{y:.1f}" for x, y in path) for path in shape.paths)
    attributes = {"d": "".join(f"M{path}{close}" for path in paths), "fill": shape.fill or "none"}
    if shape.stroke:
        attributes |= {"stroke": shape.stroke, "stroke-width": f"{shape.width:.2f}"}
    if shape.dash:
        attributes["stroke-dasharray"] = " ".join(map(str, shape.dash))
    if shape.opacity < 1:
        attributes["opacity"] = f"{shape.opacity:.2f}"
    return attributes


def _of_text(text: Text) -> dict[str, str]:
    x, y = (f"{length:.1f}" for length in text.baseline)
    attributes = {"x": x, "y": y, "text-anchor": text.anchor, "fill": text.colour}
    if text.size != FONT_SIZE:
        attributes["font-size"] = f"{text.size:g}"
    if text.turned:
        attributes["transform"] = f"rotate(-90 {x} {y})"
    return attributes
