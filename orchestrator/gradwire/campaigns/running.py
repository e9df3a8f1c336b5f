"""Hands a campaign's pending runs to a runner, and records how each ends."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from gradwire.campaigns.grid import Point
from gradwire.campaigns.runners import MAX_JOBS, Here, Runner, explain
from gradwire.campaigns.validation import digests_of
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import RunError

if TYPE_CHECKING:
    from gradwire.campaigns.record import Record

Outcome = tuple[Point, str | None]  # and the cause of a failure that left no summary


def carry_out(record: "Record", runner: Runner, ended: Callable[[Point], None]) -> None:
    """One run's failure does not stop the others."""
    tasks = (_task(record, runner, run) for run in record.pending)
    outcomes = (task() for task in tasks) if isinstance(runner, Here) else _spread(tasks, runner)
    try:
        with closing(outcomes):
            for run, error in outcomes:
                record.add(run, error)
                ended(run)
    finally:
        record.finish()


def _task(record: "Record", runner: Runner, run: Point) -> Callable[[], Outcome]:
    """The rows are prepared by the caller's thread, so that runs which share them wait for one."""
    dataset = prepare(*run.experiment.data_choice)
    if digests_of(run.experiment, dataset) != record.found.digests[run.folder]:
        raise RunError(f"the data or a plug-in of {run.folder} changed during the campaign")

    def task() -> Outcome:
        try:
            runner.conduct(run.experiment, dataset, record.folder / run.folder)
        except Exception as failure:
            return run, explain(failure)
        return run, None

    return task


def _spread(
    tasks: Iterator[Callable[[], Outcome]], runner: Runner
) -> Generator[Outcome, None, None]:
    under_way: set[Future[Outcome]] = set()
    with ThreadPoolExecutor(MAX_JOBS) as threads, closing(runner):
        while True:
            vacant = max(runner.slots() - len(under_way), 0)
            under_way |= {threads.submit(task) for task in islice(tasks, vacant)}
            if not under_way:
                return
            # With a timeout, because a cluster may grow.
            done, under_way = wait(under_way, timeout=1, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
