"""A campaign's folder: what it is to hold, and what it holds so far."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gradwire.campaigns.design import Design
from gradwire.campaigns.grid import Point, on_ignored, selects
from gradwire.campaigns.table import Results, figures_of
from gradwire.campaigns.validation import Findings
from gradwire.results import durable, folders
from gradwire.results.reading import Run
from gradwire.results.tables import Row


class Record:
    def __init__(self, folder: Path, points: Sequence[Point], found: Findings) -> None:
        self.folder, self.points, self.found = folder.absolute(), points, found
        self.figures = dict(found.finished)  # by folder, of the runs that have ended
        self._sharing: dict[str, list[Point]] = defaultdict(list)
        for point in points:
            self._sharing[point.folder].append(point)
        self.runs = [sharing[0] for sharing in self._sharing.values()]
        self.pending = [run for run in self.runs if run.folder not in found.finished]

    def begin(self, design: Design) -> None:
        manifest = json.dumps(_manifest(design, self.points), indent=2) + "\n"
        durable.replace(self.folder / folders.MANIFEST, manifest.encode())
        self._write_table()

    def add(self, run: Point, error: str | None) -> None:
        """`error` is a failure that the run's own summary does not hold."""
        summary = {"status": "failed", "error": error} if error else self._summary(run)
        figures = self.figures[run.folder] = figures_of(summary)
        self._results.add((point, figures) for point in self._sharing[run.folder])

    def finish(self) -> None:
        for run in self.pending:
            summary = {} if run.folder in self.figures else self._summary(run)
            if summary.get("status") == "interrupted":
                self.figures[run.folder] = figures_of(summary)
        self._write_table()

    def _write_table(self) -> None:
        """In the grid's order, whereas rows are added in the order in which runs end."""
        self._results = Results(self.folder / folders.RESULTS, self.points[0].values)
        self._results.add(self.ended())

    def strays(self) -> int:
        """How many runs in the folder are of a wider or an earlier grid."""
        there = {path.parent.name for path in self.folder.glob(f"*/{folders.SUMMARY}")}
        return len(there - self._sharing.keys())

    def ended(self) -> list[tuple[Point, Row]]:
        return [(p, self.figures[p.folder]) for p in self.points if p.folder in self.figures]

    def _summary(self, run: Point) -> dict[str, Any]:
        folder = self.folder / run.folder
        return Run(folder).summary if (folder / folders.SUMMARY).is_file() else {}


def _manifest(design: Design, points: Sequence[Point]) -> dict[str, Any]:
    def place(point: Point) -> dict[str, Any]:
        return {"framework": point.experiment.framework, "values": point.values}

    published = {
        (number, point.cell): place(point) | {"source": entry.source} | figures
        for number, (selection, entry) in enumerate(design.published)
        for point in points
        if selects(selection, point.levels)
        and any((figures := entry.of(point.experiment.framework)).values())
    }
    return {
        "format": folders.FORMAT,
        "title": design.title,
        "notes": [*design.notes, *on_ignored(points)],
        "compare": design.compared,
        "axes": list(points[0].values),
        "runs": [{"folder": p.folder, "seed": p.experiment.seed} | place(p) for p in points],
        "published": list(published.values()),
    }
