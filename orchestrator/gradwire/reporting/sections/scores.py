"""The test scores, with the papers' beside them."""

import re
from dataclasses import replace

from gradwire.reporting import measures
from gradwire.reporting.blocks import Cell, Figure, Row, Section, Table
from gradwire.reporting.drawing.axes import Axis
from gradwire.reporting.drawing.marks import GREY
from gradwire.reporting.drawing.plot import Plot
from gradwire.reporting.drawing.styles import CIRCLE, Style, add_key
from gradwire.reporting.measures import Measure
from gradwire.reporting.sections import rows
from gradwire.reporting.study import Study
from gradwire.words import listed

_SCORES = {"accuracy": measures.ACCURACY, "macro_f1": measures.MACRO_F1}


def scores(study: Study) -> Section:
    seeds = ("seeds", lambda group: None if study.lone_run else str(len(group.completed)))
    main = rows.by_group(
        study,
        "scores",
        "The final models on the test rows, and the best round on the validation rows."
        + sources(study, *_SCORES),
        [
            seeds,
            measures.ACCURACY,
            ("published accuracy", lambda group: group.quoted("accuracy")),
            measures.MACRO_F1,
            ("published macro F1", lambda group: group.quoted("macro_f1")),
            measures.BEST_ACCURACY,
            measures.BEST_ROUND,
        ],
    )
    caption = "On the test rows."
    if any(run.summary.get("detection_rate") is not None for run in study.started):
        caption += " An alarm is any answer but the benign class."
    detection = rows.by_group(study, "detection", caption, measures.DETECTION)
    if len(study.scenarios) < 2:
        return Section("Scores", [main, detection])
    return Section(
        "Scores",
        [
            *(overview(study, name, measure) for name, measure in _SCORES.items()),
            *(_crosswise(study, name, measure) for name, measure in _SCORES.items()),
            main,
            Section("Precision, recall and alarms", [detection], folded=True),
        ],
    )


def sources(study: Study, *figures: str) -> str:
    quoted = (one for group in study.groups for one in group.published)
    names = dict.fromkeys(one.source for one in quoted if any(getattr(one, f) for f in figures))
    return f" Published figures are from {listed(names)}." if names else ""


def _crosswise(study: Study, name: str, measure: Measure) -> Table:
    """As papers print it: a row for each scenario, and a column for each rival."""
    table: list[Row] = []
    for scenario in study.scenarios:
        cells = {g.name: cell for g in scenario.groups if (cell := rows.measured(measure, g))}
        means = {rival: cell.figure.mean for rival, cell in cells.items() if cell.figure}
        row: dict[str, Cell | str | None] = {
            **rows.place(study, scenario.values),
            **dict.fromkeys(study.rivals),
        }
        for rival, cell in cells.items():
            row[rival] = replace(
                cell, is_best=len(cells) > 1 and means[rival] == max(means.values())
            )
        table.append(row)
    caption = (
        f"The {measure.title}, with each row's highest in bold.{rows.over_seeds(study.groups)}"
    )
    return Table(name, caption, table, len(study.scenario_axes))


def overview(study: Study, name: str, measure: Measure) -> Figure | None:
    ours, theirs = [], []
    rivals = study.rivals
    for line, scenario in enumerate(study.scenarios):
        for group in scenario.groups:
            y = line + 0.8 * ((list(rivals).index(group.name) + 0.5) / len(rivals) - 0.5)
            if spread := measure.of(group):
                ours.append((spread.mean, y, group.style, spread.deviation or 0))
                if re.fullmatch(
                    r"0?\.\d+|1(\.0*)?", quoted := (name in _SCORES and group.quoted(name)) or ""
                ):
                    theirs.append((float(quoted), y, replace(group.style, hollow=True), 0.0))
    if len(ours) < 2:
        return None
    reach = [min(max(x + way * error, 0), 1) for x, _, _, error in ours + theirs for way in (-1, 1)]
    plot = Plot(
        Axis.linear(measure.title, reach),
        Axis.of_names([scenario.name for scenario in study.scenarios]),
        width=370,
        inner_height=len(study.scenarios) * (6.5 * len(rivals) + 8),
        rules=False,
    )
    plot.divide_rows()
    for x, y, style, error in theirs + ours:
        plot.dot(x, y, style, x_error=error)
    key = {rival: replace(style, width=0) for rival, style in rivals.items()}
    add_key(plot, key | {"published": Style(GREY, CIRCLE, width=0, hollow=True)} if theirs else key)
    caption = f"The {measure.title}.{rows.over_seeds(study.groups)}"
    if theirs:
        caption += " Hollow marks are published figures; bounds are in the table only."
    return Figure(name, caption, plot)
