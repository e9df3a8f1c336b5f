"""One run's links."""

from collections import Counter
from itertools import islice

from gradwire.reporting.blocks import Cell, Figure, Row, Table
from gradwire.reporting.drawing.graph import graph
from gradwire.reporting.records import Record
from gradwire.reporting.spread import Spread
from gradwire.results.headline import scaled
from gradwire_core.frameworks import node_name

MOST_EDGES = 1024
MOST_LINKS = 64


def traffic_graph(run: Record, colour: str) -> Figure | None:
    nodes = {node_name(index): str(index) for index in range(run.node_count)}
    counted = all(socket is not None for _, socket in run.links.values())
    edges: Counter[tuple[str, str]] = Counter()
    for link, (payload, socket) in run.links.items():
        node, other = sorted(link, key=lambda name: (name not in nodes, name))
        if node in nodes:
            edges[node, other] += socket if counted and socket else payload
    if not (edges := +edges):
        return None
    heaviest = dict(edges.most_common(MOST_EDGES))
    drawing = graph(nodes, run.parts.servers, heaviest, colour, lambda size: scaled(size, "B"))
    caption = (
        f"{'Socket bytes' if counted else 'Payload'} on each link, both ways, over all rounds."
    )
    if len(edges) > MOST_EDGES:
        caption += f" These are the {MOST_EDGES:,} busiest of {len(edges):,} links."
    return Figure("graph", caption, drawing)


def busiest_links(run: Record) -> Table:
    table: list[Row] = [
        {
            "sender": sender,
            "receiver": receiver,
            "payload bytes": _size(payload),
            "socket bytes": None if socket is None else _size(socket),
        }
        for (sender, receiver), (payload, socket) in islice(run.links.items(), MOST_LINKS)
    ]
    caption = "Each direction of a link, over all rounds."
    if len(run.links) > MOST_LINKS:
        caption += f" These are the {MOST_LINKS} busiest; traffic.csv has all {len(run.links):,}."
    return Table("links", caption, table, labels=2)


def _size(size: int) -> Cell:
    return Cell(scaled(size, "B"), Spread(size))
