"""What all verbs that train share. Heavy imports wait until the input has passed its checks."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from gradwire.conducting.display import Display
from gradwire.launch.launcher import Launcher
from gradwire_core.addresses import Address
from gradwire_core.data.prepare import prepare
from gradwire_core.experiment import Experiment

if TYPE_CHECKING:
    from gradwire.conducting.conductor import Stage
    from gradwire.jobs.job import Job


@contextmanager
def staged(
    launcher: Launcher, experiments: Sequence[Experiment], metrics: str | None, quiet: bool
) -> Iterator[tuple["Stage", list["Job"]]]:
    # The launcher warms up on another core while the data is read and torch is imported here.
    with closing(launcher), _rare_garbage_collection():
        address = Address.parse(metrics, "--metrics") if metrics else None
        inputs = dict.fromkeys(experiment.data_choice for experiment in experiments)
        datasets = {key: prepare(*key) for key in inputs}
        from gradwire.conducting.conductor import Stage
        from gradwire.conducting.monitor import Monitor
        from gradwire.jobs.job import Job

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
