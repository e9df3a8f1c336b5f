"""How each class fared, and which nodes held it."""

import math
from collections.abc import Sequence

from gradwire.reporting import measures
from gradwire.reporting.blocks import Cell, Figure, Row, Table
from gradwire.reporting.drawing.heat_map import heat_map
from gradwire.reporting.records import Record
from gradwire.reporting.sections import rows
from gradwire.reporting.spread import Spread
from gradwire.reporting.study import Group, Scenario
from gradwire.results.headline import ratio
from gradwire_core.frameworks import node_index

_FIGURES = {"precision": "precision", "recall": "recall", "F1": "f1"}
_SITE_FIGURES = {
    "accuracy": "accuracy",
    "macro F1": "macro_f1",
    "detection rate": "detection_rate",
    "false-alarm rate": "false_alarm_rate",
}


def f1_by_class(scenario: Scenario) -> Table | None:
    groups = [group for group in scenario.groups if group.completed]
    if len(groups) < 2:
        return None
    table: list[Row] = [
        {"class": name, "test rows": rows.count(one["rows"])}
        | {g.name: rows.measured(measures.score("F1", "per_class", name, "f1"), g) for g in groups}
        for name, one in groups[0].example.summary["per_class"].items()
    ]
    return Table(
        "f1 by class", f"Each class's F1 on the test rows.{rows.over_seeds(groups)}", table
    )


def per_class(group: Group) -> Table:
    table: list[Row] = [
        {"class": name, "test rows": rows.count(one["rows"])}
        | {
            title: rows.measured(measures.score(title, "per_class", name, figure), group)
            for title, figure in _FIGURES.items()
        }
        for name, one in (group.example.summary.get("per_class") or {}).items()
    ]
    return Table("classes", f"Each class on the test rows.{rows.over_seeds([group])}", table)


def per_site(run: Record) -> Table:
    table: list[Row] = [
        {"site": run.summary["participants"][place]["name"] or place}
        | {"test rows": rows.count(one["rows"])}
        | {
            title: Cell(ratio(one[figure]), Spread(one[figure]))
            for title, figure in _SITE_FIGURES.items()
            if one[figure] is not None
        }
        for place, one in (run.summary.get("per_site") or {}).items()
    ]
    return Table("sites", "Scores on each site's own test rows.", table)


def confusion(run: Record) -> Figure | None:
    if not run.summary.get("confusion"):
        return None
    classes, models = run.summary["data"]["classes"], run.summary["model"]["final_models"]
    drawing = heat_map(
        [_in_percent(counts) for counts in run.summary["confusion"]],
        classes,
        classes,
        row_title="true class",
        column_title="answer",
    )
    over = f", over {len(models)} nodes' models" if len(models) > 1 else ""
    return Figure("confusion", f"Answers, in percent of each class's test rows{over}.", drawing)


def classes_per_node(scenario: Scenario) -> Figure | None:
    """One seed deals the same shards to every framework."""
    dealt = (run for group in scenario.groups for run in group.completed or group.runs)
    run = next((run for run in dealt if len(run.summary.get("shards", ())) > 1), None)
    if not run:
        return None
    shards = run.summary["shards"]
    cells = [_in_percent(counts) for counts in zip(*shards.values(), strict=True)]
    most = max(share for row in cells for share, _ in row)
    drawing = heat_map(
        cells,
        run.summary["data"]["classes"],
        [str(node_index(name)) for name in shards],
        row_title="class",
        column_title="node",
        # Among many nodes every share is small, and among equal ones none should look large.
        darkest=min(1, math.ceil(max(100 * most, 300 / len(shards))) / 100),
    )
    caption = f"Who held each class, in percent of its training rows, with seed {run.seed}."
    return Figure("classes per node", caption, drawing)


def _in_percent(counts: Sequence[int]) -> list[tuple[float, str]]:
    whole = sum(counts) or 1
    shares = (count / whole for count in counts)
    return [(s, "" if not s else "<1" if s < 0.005 else f"{100 * s:.0f}") for s in shares]
