"""A campaign's folder: who may write to it, what it is to hold, and what it holds already."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from gradwire.campaigns.design import Design
from gradwire.campaigns.grid import Point, selects
from gradwire.campaigns.table import Results, figures_of
from gradwire.results import folders
from gradwire.results.reading import MANIFEST, Run
from gradwire.results.tables import Row
from gradwire.settings.sources import flatten
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment

LOCK = ".campaign.lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock if its holder dies."""
    lock = FileLock(folder / LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another campaign is writing to {folder}: wait, or stop it") from None
    except OSError as error:
        raise InputError(f"--out: cannot write to {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


class Record:
    def __init__(self, folder: Path, points: Sequence[Point], digests: Mapping[str, str]) -> None:
        """Refuses a folder that holds runs of other settings, or of data with other `digests`."""
        self.folder, self.points, self.digests = folder.absolute(), points, digests
        self.figures: dict[str, Row] = {}  # by folder, of the runs that have ended
        self._sharing: dict[str, list[Point]] = defaultdict(list)
        for point in points:
            self._sharing[point.folder].append(point)
        self.runs = [sharing[0] for sharing in self._sharing.values()]
        for run in self.runs:
            summary = self._summary(run)
            _check_unchanged(self.folder / run.folder, run.experiment, summary, digests[run.folder])
            if summary.get("status") == "completed":
                self.figures[run.folder] = figures_of(summary)
        self.pending = [run for run in self.runs if run.folder not in self.figures]

    def begin(self, design: Design) -> None:
        draft = self.folder / f".{MANIFEST}"
        draft.write_text(json.dumps(_manifest(design, self.points), indent=2) + "\n")
        draft.replace(self.folder / MANIFEST)
        self.write_table()

    def add(self, run: Point, error: str | None) -> Row:
        """`error` is a failure that the run's own summary does not hold."""
        summary = self._summary(run)
        if error:
            is_completed = summary.get("status") == "completed"
            summary = (summary if is_completed else {"status": "failed"}) | {"error": error}
        figures = self.figures[run.folder] = figures_of(summary)
        self._results.add((point, figures) for point in self._sharing[run.folder])
        return figures

    def finish(self) -> None:
        for run in self.pending:
            if run.folder not in self.figures and (summary := self._summary(run)):
                self.figures[run.folder] = figures_of(summary)  # it was interrupted
        self.write_table()

    def write_table(self) -> None:
        """In the grid's order, whereas rows are added in the order in which runs end."""
        self._results = Results(self.folder / folders.RESULTS, self.points[0].values)
        self._results.add(self.ended())

    def ended(self) -> list[tuple[Point, Row]]:
        return [(p, self.figures[p.folder]) for p in self.points if p.folder in self.figures]

    def _summary(self, run: Point) -> dict[str, Any]:
        folder = self.folder / run.folder
        return Run(folder).summary if (folder / folders.SUMMARY).is_file() else {}


def _check_unchanged(
    folder: Path, experiment: Experiment, summary: dict[str, Any], digest: str
) -> None:
    path = folder / folders.EXPERIMENT
    if not (path.is_file() and path.stat().st_size):
        return
    try:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        then = flatten(Experiment.model_validate(yaml.load(path.read_bytes(), loader)).resolved())
    except (yaml.YAMLError, ValueError):
        raise InputError(f"{path} is damaged: remove that run's folder to repeat it") from None
    now = flatten(experiment.resolved())
    changes = [
        f"{name} was {then[name]} and is now {value}"
        for name, value in now.items()
        if value != then[name] and name != "data.path"  # the data may move, if it stays the same
    ]
    if summary and summary["data"]["sha256"] != digest:
        changes.append("the data has changed")
    if changes:
        raise InputError(
            f"{folder} holds another run ({'; '.join(changes)}), and a run is never overwritten: "
            "choose another --out"
        )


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
        "notes": list(design.notes),
        "axes": list(points[0].values),
        "runs": [{"folder": p.folder, "seed": p.experiment.seed} | place(p) for p in points],
        "published": list(published.values()),
    }
