"""What a run says: a live display on a terminal, plain lines elsewhere."""

import os
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from gradwire.results import folders, headline, remarks
from gradwire.results.headline import duration, ratio, scaled
from gradwire.results.reading import Run
from gradwire.results.tables import Row
from gradwire.words import aligned, counted, listed, printable
from gradwire_core.experiment import Experiment

if TYPE_CHECKING:
    from gradwire.jobs.job import Job


class Display:
    def __init__(self, quiet: bool) -> None:
        # Users' names for columns and classes are text, never markup.
        self._console = Console(quiet=quiet, markup=False, emoji=False, highlight=False)

    def announce(self, jobs: Sequence["Job"], folder: Path) -> None:
        self.describe(jobs)
        self.say(f"Writing to {shown_path(folder)}", "")

    def describe(self, jobs: Sequence["Job"]) -> None:
        self.say(*dict.fromkeys(line for job in jobs for line in describe_data(job)))
        self.say(*dict.fromkeys(map(_describe_run, jobs)))

    def lobby(self, event: str, awaited: list[str]) -> None:
        self.say(f"{event}. Waiting for {listed(awaited, most=9)}" if awaited else event)

    def introduce(self, names: Mapping[str, str]) -> None:
        """Results go by places, and operators by the names that they gave."""
        if labelled := [
            f"{name} is {place}" for place, name in names.items() if name not in ("", place)
        ]:
            self.say(listed(labelled, most=len(labelled)))

    @contextmanager
    def resumable(self, folder: Path) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            if (folder / folders.ROUNDS).exists():
                self.say(f"To continue this run: --resume --out {shlex.quote(shown_path(folder))}")
            raise

    @contextmanager
    def rounds(self, experiment: Experiment, done: int) -> Iterator[None]:
        self._done_before = done
        self._experiment, self._started = experiment, time.perf_counter()
        self._bar = Progress(
            TextColumn(experiment.framework),
            BarColumn(bar_width=None),
            TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=experiment.rounds, completed=done)
        self._latest_score = ""
        with self._bar:
            yield
        self.say(
            f"{experiment.framework} finished in {duration(time.perf_counter() - self._started)}"
        )

    def round_ended(self, row: Row) -> None:
        number, rounds = row["round"], self._experiment.rounds
        each = (time.perf_counter() - self._started) / (number - self._done_before)
        left = duration(each * (rounds - number))
        score = ""
        if row["accuracy"] is not None:
            score = f"accuracy {ratio(row['accuracy'])}, F1 {ratio(row['macro_f1'])}, "
            self._latest_score = f"accuracy {ratio(row['accuracy'])}, "
        if self._console.is_terminal:
            state = f"{number}/{rounds}, {self._latest_score}{left} left"
            self._bar.update(self._task, completed=number, description=state)
        else:
            self.say(
                f"{self._experiment.framework} round {number}/{rounds}: {row['active']} active, "
                f"{score}{scaled(row['payload_bytes'], 'B')} sent, {left} left"
            )

    def event(self, event: Row) -> None:
        if event["event"] != "scheduled":
            what = f"{event['participant']} {event['event']}".strip()
            self.say(f"round {event['round']}: {what}: {event['cause']}")

    def conclude(self, runs: Sequence[Run], folder: Path) -> None:
        table = [[cell(run.summary) for cell in headline.COLUMNS.values()] for run in runs]
        self.say("", *remarks.on_runs([run.summary for run in runs]))
        self.say(f"The report is {shown_path(folder / folders.REPORT)}", "")
        self.say(*aligned([list(headline.COLUMNS), *table], left=1))

    def say(self, *lines: str) -> None:
        for line in lines:
            self._console.print(printable(line), soft_wrap=True)


def describe_data(job: "Job") -> Iterator[str]:
    read = job.description
    known_as = f" as {read.recognised_as}" if read.recognised_as else ""
    yield (
        f"Read {read.source}{known_as}: {read.rows_read:,} rows, {job.network.features} features, "
        f'{len(job.classes)} classes of "{read.label}"'
    )
    yield from (f'  dropped the column "{c}": {why}' for c, why in read.dropped_columns.items())
    yield from (f"  dropped {count:,} rows: {why}" for why, count in read.dropped_rows.items())
    yield from (f"  {note}" for note in read.notes)
    yield (
        f"  {sum(job.shard_rows):,} rows to train, {job.counts.validation.sum():,} to validate, "
        f"{job.counts.test.sum():,} to test"
    )


def _describe_run(job: "Job") -> str:
    experiment = job.experiment
    nodes, rounds = counted(experiment.node_count, "node"), counted(experiment.rounds, "round")
    how = "out" if experiment.dropout.mode == "skip" else f"struck by a {experiment.dropout.mode}"
    out = f", {experiment.nodes_out} {how} each round" if experiment.nodes_out else ""
    at_most = "up to " * experiment.may_send_less
    traffic = f"{at_most}{scaled(job.expected_payload, 'B')} of" if job.expected_payload else "no"
    rounds = "up to " * bool(experiment.train.patience) + rounds
    return f"{experiment.framework}: {rounds} on {nodes}{out}; expect {traffic} traffic"


def shown_path(path: Path) -> str:
    return str(path).removeprefix(f"{Path.cwd()}{os.sep}")
