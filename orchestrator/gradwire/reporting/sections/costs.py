"""What training cost in bytes, computation and time."""

from collections.abc import Mapping
from dataclasses import replace

from gradwire.reporting import measures, paper
from gradwire.reporting.blocks import Figure, Section
from gradwire.reporting.drawing.axes import Axis
from gradwire.reporting.drawing.marks import INK, LINE, Shape
from gradwire.reporting.drawing.plot import Plot
from gradwire.reporting.drawing.styles import CIRCLE, DIAMOND, SQUARE, Style, add_key, swatch
from gradwire.reporting.sections import rows
from gradwire.reporting.sections.scores import sources
from gradwire.reporting.study import Group, Scenario, Study
from gradwire.results.headline import scaled
from gradwire.words import listed

TIME_COLOURS = {
    "compute_seconds": "#2b3f57",
    "transfer_seconds": "#56b4e9",
    "wait_seconds": "#ccd2d9",
}

_COUNTS = {
    "paper's formula": (measures.FORMULA, DIAMOND, True),
    "payload": (measures.PAYLOAD, CIRCLE, False),
    "socket bytes": (measures.SOCKET, SQUARE, False),
}


def traffic(study: Study) -> Section:
    published = ("published (MB)", lambda group: group.quoted("mb_per_node_round"))
    sending = (group for group in study.groups if measures.PAYLOAD.of(group))
    uncovered = dict.fromkeys(group.name for group in sending if not measures.FORMULA.of(group))
    caption = (
        f"Megabytes per round and active node. {paper.FORMULA} "
        + f"The formula does not cover {listed(uncovered)}. " * bool(uncovered)
        + "Payload is the tensors that were sent, and socket bytes are what the kernel counted."
        + sources(study, "mb_per_node_round")
    )
    columns = [measures.FORMULA, measures.PAYLOAD, measures.SOCKET]
    per_round = rows.by_group(study, "traffic", caption, [published, *columns])
    caption = "Whole runs. Control bytes are the testbed's instruments, and no cost of training."
    totals = rows.by_group(study, "traffic totals", caption, list(measures.BYTES.values()))
    folded = Section("Totals", [totals], folded=True)
    return Section("Traffic", [per_round, folded if len(study.scenarios) > 1 else totals])


def computation(study: Study) -> Section:
    caption = "FLOPs are of the forward pass, two for each multiply-add, and are shared among all "
    caption += "nodes, in or out."
    if any(paper.flops_per_row(run) for group in study.groups for run in group.completed):
        caption += f" {paper.FLOPS}"
    work = rows.by_group(study, "computation", caption, measures.COMPUTATION)
    time = rows.by_group(
        study,
        "time",
        "The rounds' wall time, as the mean node spent it. The target is a validation accuracy, "
        "and the way to it is over the seeds that reached it.",
        [
            measures.ROUNDS,
            measures.SECONDS,
            *measures.TIME_PARTS.values(),
            ("target", _target),
            *measures.TO_TARGET,
        ],
    )
    return Section("Computation and time", [work, time])


def faults(study: Study) -> Section | None:
    if not any(run.lost for run in study.started):
        return None
    caption = (
        "A turn is one participant's part in one round. It is lost if the participant is down, "
        "late or refused, and not if it sits out."
    )
    columns = [measures.ROUNDS, *measures.FAULTS]
    return Section("Faults", [rows.by_group(study, "faults", caption, columns)])


def bytes_per_round(scenario: Scenario) -> Figure | None:
    groups = [group for group in scenario.groups if measures.PAYLOAD.of(group)]
    dots = [
        (spread.mean * measures.MB, line + (index - 1) * 0.27, group.style.colour, marker, hollow)
        for line, group in enumerate(groups)
        for index, (measure, marker, hollow) in enumerate(_COUNTS.values())
        if (spread := measure.of(group))
    ]
    if not dots:
        return None
    plot = Plot(
        Axis.of_amounts("per node and round", (size for size, *_ in dots), "B"),
        Axis.of_names([group.name for group in groups]),
        inner_height=max(3 * LINE * len(groups), 60),
        room_on_right=36,
        rules=False,
    )
    plot.divide_rows()
    for size, y, colour, marker, hollow in dots:
        plot.dot(size, y, Style(colour, marker, hollow=hollow))
        plot.label(size, y, scaled(size, "B"))
    key = {
        name: Style(INK, marker, width=0, hollow=hollow)
        for name, (_, marker, hollow) in _COUNTS.items()
        if any(marker in dot for dot in dots)
    }
    add_key(plot, key)
    return Figure("traffic", f"Traffic per round and active node: {listed(key)}.", plot)


def accuracy_against_traffic(scenario: Scenario) -> Figure | None:
    series = {group.name: (group, group.style) for group in scenario.groups}
    return against_traffic(series, "accuracy against traffic")


def against_traffic(
    series: Mapping[str, tuple[Group, Style]], title: str, where: str = ""
) -> Figure | None:
    groups = [group for group, _ in series.values()]
    wire = measures.BYTES[measures.wire_bytes(groups)]
    points = {
        name: (size, accuracy)
        for name, (group, _) in series.items()
        if (size := wire.of(group)) and (accuracy := measures.ACCURACY.of(group))
    }
    if len(points) < 2:
        return None
    reach = [a.mean + way * (a.deviation or 0) for _, a in points.values() for way in (-1, 1)]
    plot = Plot(
        Axis.of_amounts(wire.title, (size.mean for size, _ in points.values()), "B"),
        Axis.linear(measures.ACCURACY.title, (min(max(value, 0), 1) for value in reach)),
    )
    key = {}
    for name, (size, accuracy) in points.items():
        group, style = series[name]
        if group.parts.pooled:
            key[name] = Style(style.colour, dash=style.dash, width=0.8)
            plot.level(accuracy.mean, key[name])
        else:
            key[name] = replace(style, width=0)
            plot.dot(size.mean, accuracy.mean, style, y_error=accuracy.deviation or 0)
    add_key(plot, key)
    caption = f"Test accuracy against a whole run's traffic{where}.{rows.over_seeds(groups)}"
    return Figure(title, caption, plot)


def where_time_went(scenario: Scenario) -> Figure | None:
    bars = {
        group.name: {part: spread.mean for part, spread in spreads.items() if spread}
        for group in scenario.groups
        if all((spreads := {p: m.of(group) for p, m in measures.TIME_PARTS.items()}).values())
    }
    if len(bars) < 2:
        return None
    plot = Plot(
        Axis.linear("seconds", [0, *(sum(parts.values()) for parts in bars.values())]),
        Axis.of_names(list(bars)),
        inner_height=max(2 * LINE * len(bars), 60),
        rules=False,
    )
    for line, parts in enumerate(bars.values()):
        start = 0.0
        for part, seconds in parts.items():
            bar = plot.corners((start, start + seconds), (line - 0.3, line + 0.3))
            plot.add(Shape([bar], fill=TIME_COLOURS[part]))
            start += seconds
    add_key(plot, time_key())
    return Figure("time", "Where the rounds' time went, for the mean node.", plot)


def time_key() -> dict[str, Style]:
    return {
        measures.TIME_PARTS[part].title: swatch(colour) for part, colour in TIME_COLOURS.items()
    }


def _target(group: Group) -> str:
    target = group.example.settings.get("evaluation.target", "")
    reached = sum(run.summary["rounds_to_target"] is not None for run in group.completed)
    if reached == len(group.completed):
        return str(target)
    return f"{target}, {f'{reached} of {len(group.completed)} seeds' if reached else 'not reached'}"
