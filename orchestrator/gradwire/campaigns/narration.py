"""What a campaign says, as lines of text."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from gradwire.campaigns.grid import Point
from gradwire.results.headline import MISSING, duration, ratio, scaled
from gradwire.results.tables import Row
from gradwire.words import aligned, counted

if TYPE_CHECKING:
    from gradwire.campaigns.record import Record

LONGEST_TABLE = 60


def outlook(record: "Record") -> str:
    runs, pending = len(record.runs), record.pending
    line = counted(runs, "run")
    if len(record.points) > runs:
        line += f" for the grid's {len(record.points):,} points"
    if len(pending) < runs:
        line += f"; {runs - len(pending):,} finished already"
    if strays := record.strays():
        line += f"; {strays:,} more in the folder, which the table will leave out"
    if not pending:
        return line
    at_most = "up to " if any(run.experiment.may_send_less for run in pending) else ""
    traffic = scaled(sum(record.found.payloads[run.folder] for run in pending), "B")
    return f"{line}; expect {at_most}{traffic} of traffic"


def listing(plan: Sequence[Row]) -> list[str]:
    rows = [
        (run["folder"], run["state"], scaled(run["payload_bytes"], "B"), duration(run["seconds"]))
        for run in plan
    ]
    return aligned([("run", "state", "traffic", "time"), *rows], left=2)


def ending(record: "Record", run: Point) -> str:
    figures = record.figures[run.folder]
    outcome = f"accuracy {ratio(figures['accuracy'])}, macro F1 {ratio(figures['macro_f1'])}"
    if figures["status"] != "completed":
        outcome = f"{figures['status']}: {figures['error']}"
    return f"[{len(record.figures)}/{len(record.runs)}] {run.folder}: {outcome}"


def means(record: "Record") -> list[str]:
    """Over the seeds that completed."""
    cells: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for point, figures in record.ended():
        cells[point.cell] += [figures] * (figures["status"] == "completed")
    if len(cells) > LONGEST_TABLE:
        return []
    labels = (*record.points[0].values, "framework")
    rows = [(*labels, "seeds", "accuracy", "macro F1", "payload")]
    for cell, runs in cells.items():
        scores = (_spread([run[score] for run in runs]) for score in ("accuracy", "macro_f1"))
        payload = fmean(run["payload_bytes"] for run in runs) if runs else None
        rows.append((*cell, str(len(runs)), *scores, scaled(payload, "B")))
    return ["", *aligned(rows, left=len(labels))]


def _spread(values: list[float]) -> str:
    if len(values) < 2:
        return ratio(values[0]) if values else MISSING
    return f"{ratio(fmean(values))} ± {ratio(stdev(values))}"
