"""Nodes, their servers, and edges that are as thick as what crossed them."""

import math
from collections.abc import Callable, Mapping, Sequence

from gradwire.reporting.drawing.marks import (
    COLUMN,
    INK,
    LINE,
    MARGIN,
    WHITE,
    Drawing,
    Path,
    Point,
    Shape,
    Text,
    polygon,
    rectangle,
    text_width,
)
from gradwire.reporting.drawing.styles import Style, add_key

_SMALL = 6.0
_MOST_LABELLED_EDGES = 24
_CLEAR = 12  # a label this far from other edges is plainly not theirs

Edges = Mapping[tuple[str, str], float]  # by (node, node or server)
Box = tuple[float, float, float, float]  # centre, width and height


def graph(
    nodes: Mapping[str, str],
    servers: Sequence[str],
    edges: Edges,
    colour: str,
    amount: Callable[[float], str],
) -> Drawing:
    """`nodes` gives each a short label. Peers stand in a circle, and clients in a column."""
    heaviest, lightest = max(edges.values()), min(edges.values())
    thickest = max(min(3.2, 48 / len(edges)), 0.8)

    def style(weight: float) -> Style:
        return Style(colour, width=max(thickest * math.sqrt(weight / heaviest), 0.25))

    has_peers = any(other in nodes for _, other in edges)
    layout = _Circle(nodes, servers, edges) if has_peers else _Column(nodes, servers)
    drawing = Drawing(COLUMN, layout.height)
    drawing.add(*(style(weight).line(layout.route(*ends)) for ends, weight in edges.items()))
    layout.draw_participants(drawing, colour)
    labels = layout.labels({ends: amount(weight) for ends, weight in edges.items()})
    for (x, y), text in labels:
        drawing.add(Shape([_outline(_box_of((x, y), text))], fill=WHITE))
        drawing.add(Text(x, y, text, "middle", size=_SMALL))
    if not labels:
        add_key(drawing, {amount(weight): style(weight) for weight in (heaviest, lightest)})
    return drawing


class _Layout:
    height: float
    radius: float
    places: dict[str, Point]

    def __init__(self, nodes: Mapping[str, str], servers: Sequence[str]) -> None:
        self.nodes, self.servers = nodes, servers

    def route(self, node: str, other: str) -> Path:
        return [self.places[node], self.places[other]]

    def spots(self, node: str, other: str) -> list[Point]:
        """Where an edge's label may stand, the best place first."""
        (x0, y0), (x1, y1) = self.route(node, other)[:2]
        shares = sorted((step / 50 for step in range(5, 46)), key=lambda share: abs(share - 0.5))
        return [(x0 + (x1 - x0) * share, y0 + (y1 - y0) * share) for share in shares]

    def labels(self, texts: Mapping[tuple[str, str], str]) -> list[tuple[Point, str]]:
        """For every edge or, if they would touch, for none."""
        if len(texts) > _MOST_LABELLED_EDGES:
            return []
        taken = [(*self.places[node], 2 * self.radius, 2 * self.radius) for node in self.nodes]
        taken += map(self._server_box, self.servers)
        placed = []
        for ends, text in texts.items():
            others = [self.route(*other) for other in texts if other != ends]
            spots = sorted(self.spots(*ends), key=lambda spot: -_clearance(spot, others))
            boxes = (_box_of(spot, text) for spot in spots)
            free = next((box for box in boxes if not any(_touch(box, t) for t in taken)), None)
            if free is None:
                return []
            taken.append(free)
            placed.append((free[:2], text))
        return placed

    def draw_participants(self, drawing: Drawing, colour: str) -> None:
        for server in self.servers:
            drawing.add(Shape([_outline(self._server_box(server))], stroke=INK, fill=WHITE))
            drawing.add(Text(*self.places[server], server, "middle"))
        discs = [polygon(self.places[node], self.radius) for node in self.nodes]
        drawing.add(Shape(discs, stroke=colour, fill=WHITE, width=min(1, self.radius / 3)))
        if self.radius >= 6:
            for node, label in self.nodes.items():
                drawing.add(Text(*self.places[node], label, "middle", size=_SMALL))

    def _server_box(self, server: str) -> Box:
        return (*self.places[server], text_width(server) + 6, LINE + 4)


class _Circle(_Layout):
    def __init__(self, nodes: Mapping[str, str], servers: Sequence[str], edges: Edges) -> None:
        """A server is in the middle, unless it would seem to lie on an edge between peers."""
        super().__init__(nodes, servers)
        names = list(nodes)
        opposite = zip(names, names[len(names) // 2 :], strict=False)
        is_crossed = any((a, b) in edges or (b, a) in edges for a, b in opposite)
        if is_crossed and len(names) % 2 == 0 and len(edges) <= _MOST_LABELLED_EDGES:
            names = [*servers, *names]
        reach = 84 if len(names) <= 5 else 114
        self.radius = min(8, 0.55 * math.pi * reach / len(names))
        centre = (COLUMN / 2, MARGIN + self.radius + reach)
        self.places = dict.fromkeys(servers, centre)
        self.places |= zip(names, polygon(centre, reach, len(names)), strict=True)
        self.height = max(y for _, y in self.places.values()) + self.radius + 2 * MARGIN


class _Column(_Layout):
    def __init__(self, nodes: Mapping[str, str], servers: Sequence[str]) -> None:
        super().__init__(nodes, servers)
        spacing = min(22, 300 / len(nodes))
        self.radius = min(8, 0.42 * spacing)
        self.height = spacing * len(nodes) + 2 * MARGIN
        x = COLUMN / 2 if len(servers) > 1 else COLUMN * 0.8
        self.places = {node: (x, MARGIN + (i + 0.5) * spacing) for i, node in enumerate(nodes)}
        sides = (28, COLUMN - 28) if len(servers) > 1 else (COLUMN * 0.2,)
        self.places |= {s: (side, self.height / 2) for s, side in zip(servers, sides, strict=True)}

    def route(self, node: str, other: str) -> Path:
        """Level at first, which gives each label a line of its own."""
        (x, y), (far, middle) = self.places[node], self.places[other]
        way = math.copysign(1, far - x)
        return [(x, y), (x + 52 * way, y), (far - way * self._server_box(other)[2] / 2, middle)]

    def spots(self, node: str, other: str) -> list[Point]:
        (x, y), (bend, _) = self.route(node, other)[:2]
        return [(x + (bend - x) * 0.57, y)]


def _clearance(spot: Point, routes: Sequence[Path]) -> float:
    """How far it is from the nearest of their first legs."""
    nearest: float = _CLEAR
    for route in routes:
        start, end = complex(*route[0]), complex(*route[1])
        along = min(max(((complex(*spot) - start) / (end - start)).real, 0), 1)
        nearest = min(nearest, abs(complex(*spot) - start - along * (end - start)))
    return nearest


def _box_of(centre: Point, text: str) -> Box:
    return (*centre, text_width(text, _SMALL) + 2, _SMALL + 2)


def _outline(box: Box) -> Path:
    x, y, width, height = box
    return rectangle(x - width / 2, y - height / 2, width, height)


def _touch(a: Box, b: Box) -> bool:
    return abs(a[0] - b[0]) < (a[2] + b[2]) / 2 and abs(a[1] - b[1]) < (a[3] + b[3]) / 2
