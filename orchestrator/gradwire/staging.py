"""What all verbs that train share. Heavy imports wait until the input has passed its checks."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.display import Display
from gradwire.launch.launcher import Launcher
from gradwire.results.reading import Run
from gradwire_core.addresses import Address
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import RunError
from gradwire_core.experiment import Experiment

if TYPE_CHECKING:
    from gradwire.conductor import Stage
    from gradwire.job import Job

Location = str | PathLike[str]
Argument = Location | Mapping[str, Any]


@contextmanager
def staged(
    launcher: Launcher, experiments: Sequence[Experiment], metrics: str | None, quiet: bool
) -> Iterator[tuple["Stage", list["Job"]]]:
    # The launcher warms up on another core while the data is read and torch is imported here.
    with closing(launcher), _rare_garbage_collection():
        address = Address.parse(metrics, "--metrics") if metrics else None
        inputs = dict.fromkeys(experiment.data_choice for experiment in experiments)
        datasets = {key: prepare(*key) for key in inputs}
        from gradwire.conductor import Stage
        from gradwire.job import Job
        from gradwire.monitor import Monitor

        for experiment in experiments:
            launcher.check(experiment)
        jobs = [Job.dealing(e, datasets[e.data_choice]) for e in experiments]
        with closing(Monitor(address)) as monitor:
            yield Stage(launcher, Display(quiet), monitor), jobs


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """Loading torch and numba makes many lasting objects, and going over them takes 0.4 s."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def conclude(runs: list[Run], folder: Path, display: Display) -> list[Run]:
    display.conclude(runs, folder)
    failed = [run.summary for run in runs if run.summary["error"]]
    if errors := [f"{summary['framework']}: {summary['error']}" for summary in failed]:
        raise RunError(f"{'; '.join(errors)}. What was done is in {folder}")
    return runs
