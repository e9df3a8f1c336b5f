"""One run, round by round: who was out and why, and where the time went."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from gradwire.reporting.blocks import Cell, Figure, Row, Table
from gradwire.reporting.drawing.axes import Axis
from gradwire.reporting.drawing.marks import COLUMN, PAGE, Path, Shape
from gradwire.reporting.drawing.plot import Plot
from gradwire.reporting.drawing.styles import add_key, swatch
from gradwire.reporting.records import Record
from gradwire.reporting.sections.costs import TIME_COLOURS, time_key
from gradwire.reporting.spread import Spread
from gradwire.results import folders
from gradwire_core.frameworks import node_name

SAT_OUT, LOST = "sat out", "lost"
_STRUCK = {"kill": "killed", "hang": "hung", "disconnect": "disconnected"}
_COLOURS = {  # Tol's muted scheme, so that none is taken for a framework
    SAT_OUT: "#9aa5b1",
    "killed": "#882255",
    "hung": "#999933",
    "disconnected": "#332288",
    LOST: "#cc6677",
    "late": "#ddcc77",
    "refused": "#117733",
}
_MOST_COLUMNS = 200
_FEW_ROUNDS = 50  # they fit a narrow figure, with gaps between them
MOST_EVENTS = 100


def who_was_out(run: Record) -> Figure | None:
    span = _rounds_per_column(run)
    counts = Counter((why, name, (number - 1) // span) for number, name, why in _absences(run))
    if not counts:
        return None
    seen = {name for _, name, _ in counts}
    names = [*(s for s in run.parts.servers if s in seen), *map(node_name, range(run.node_count))]
    lines = {name: line for line, name in enumerate(names)}
    plot = Plot(
        _round_axis(run),
        Axis.of_names(names),
        width=COLUMN if run.rounds_done <= _FEW_ROUNDS else PAGE,
        inner_height=min(max(11 * len(names), 60), 300),
        rules=False,
    )
    boxes: defaultdict[tuple[str, float], list[Path]] = defaultdict(list)
    gap = 0.06 if run.rounds_done <= _FEW_ROUNDS else 0
    for (why, name, column), count in counts.items():
        first, end = column * span, min((column + 1) * span, run.rounds_done)
        x, y = (first + 0.5 + gap, end + 0.5 - gap), (lines[name] - 0.42, lines[name] + 0.42)
        # A fault shows in full, however short it was.
        boxes[why, count / (end - first) if why == SAT_OUT else 1].append(plot.corners(x, y))
    reasons = [why for why in _COLOURS if any(why == found for found, _ in boxes)]
    for why, share in sorted(boxes, key=lambda key: reasons.index(key[0])):
        plot.add(Shape(boxes[why, share], fill=_COLOURS[why], opacity=share))
    add_key(plot, {why: swatch(_COLOURS[why]) for why in reasons})
    caption = "Who was out when, and why."
    if span > 1:
        caption += f" A column is {span} rounds, and is darker the more of them a node sat out."
    return Figure("who was out", caption, plot)


def _absences(run: Record) -> Iterator[tuple[int, str, str]]:
    """(round, participant, why). An inflicted fault is the reason until its victim is back."""
    with run.rows(folders.EVENTS) as found:
        by_round = defaultdict(list)
        for event in found:
            by_round[int(event["round"])].append(event)
    struck: dict[str, str] = {}
    with run.rows(folders.ROUNDS) as rounds:
        for row in islice(rounds, run.rounds_done):  # it may have grown since
            number, reasons = int(row["round"]), dict(struck)
            for event in by_round[number]:
                name, kind, cause = event["participant"], event["event"], event["cause"]
                if kind == "scheduled":
                    reasons[name] = struck[name] = _STRUCK.get(cause, LOST)
                elif kind == "returned":
                    struck.pop(name, None)
                elif kind in _COLOURS and name not in struck:
                    reasons[name] = kind
            lost, out = run.lost.get(number, []), (row["nodes_out"] or "").split()
            yield from ((number, name, reasons.get(name, LOST)) for name in lost)
            yield from ((number, name, SAT_OUT) for name in out if name not in lost)
            struck = {name: why for name, why in struck.items() if name in lost}


def events(run: Record) -> Table:
    with run.rows(folders.EVENTS) as found:
        table: list[Row] = [
            {"participant": event["participant"], "event": event["event"], "round": event["round"]}
            | {"second": Cell(f"{(at := float(event['seconds'])):.2f}", Spread(at))}
            | {"cause": event["cause"]}
            for event in found
        ]
    caption = "What happened to participants, and why."
    if len(table) > MOST_EVENTS:
        caption += f" These are the first {MOST_EVENTS}; events.csv has all {len(table):,}."
    return Table("events", caption, table[:MOST_EVENTS], labels=2)


def time_by_round(run: Record) -> Figure | None:
    if any(run.total(part) is None for part in TIME_COLOURS):
        return None
    span = _rounds_per_column(run)
    starts = np.arange(0, run.rounds_done, span)
    ends = np.minimum(starts + span, run.rounds_done)
    means = [np.add.reduceat(run.rounds[part], starts) / (ends - starts) for part in TIME_COLOURS]
    tops = np.cumsum(means, axis=0)
    plot = Plot(_round_axis(run), Axis.linear("seconds", [0, tops.max()]))
    gap = 0.08 if run.rounds_done <= _FEW_ROUNDS else 0
    for colour, mean, top in zip(TIME_COLOURS.values(), means, tops, strict=True):
        bars = zip(starts + 0.5 + gap, ends + 0.5 - gap, top - mean, top, strict=True)
        plot.add(Shape([plot.corners(bar[:2], bar[2:]) for bar in bars], fill=colour))
    add_key(plot, time_key())
    caption = (
        "Where each round's time went, for the mean node."
        + f" A column is the mean of {span} rounds." * (span > 1)
    )
    return Figure("time by round", caption, plot)


def _rounds_per_column(run: Record) -> int:
    return max(1, -(-run.rounds_done // _MOST_COLUMNS))


def _round_axis(run: Record) -> Axis:
    last = run.rounds_done
    ticks = Axis.linear("round", [0, last], whole=True).ticks
    played = {number: text for number, text in ticks.items() if 0 < number <= last}
    return Axis("round", 0.5, last + 0.5, played)
