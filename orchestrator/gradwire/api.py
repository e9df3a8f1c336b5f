"""The verbs that train. Heavy imports wait until the input has passed its checks."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.display import Display
from gradwire.launch.edge import EdgeLauncher
from gradwire.launch.launcher import Launcher, Placement, open_launcher
from gradwire.results import folders
from gradwire.results.reading import Comparison, Run
from gradwire.settings.layers import Layers
from gradwire.settings.relevance import notes_on_idle_settings
from gradwire_core.addresses import Address
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import FRAMEWORKS

if TYPE_CHECKING:
    from gradwire.conductor import Participants, Stage
    from gradwire.job import Job

Location = str | PathLike[str]
Argument = Location | Mapping[str, Any]

DEFAULT_LISTEN = "0.0.0.0:7070"


def run(
    *arguments: Argument,
    out: Location | None = None,
    on: str = "local",
    image: str | None = None,
    advertise: str | None = None,
    metrics: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train under one framework.

    The first argument may be a YAML file or a packaged experiment's name. The others override its
    settings, as "key=value", as mappings or as keywords:

        gradwire.run("nids", "data.path=Combined.csv", framework="gossip", train={"lr": 0.002})

    Raises InputError before anything starts, or RunError after recording what was done.
    """
    layers = Layers.parse([*arguments, settings])
    experiment = layers.experiment()
    folders.check_free(out)
    launcher = open_launcher(Placement(on, image, advertise))
    with _staged(launcher, [experiment], metrics, quiet) as (stage, [job]):
        folder = folders.claim(out, experiment.framework, folders.EXPERIMENT)
        stage.display.announce([job], notes_on_idle_settings(layers, [experiment]), folder)
        stage.conduct(experiment, job, folder)
    return _conclude([Run(folder)], folder, stage.display)[0]


def compare(
    *arguments: Argument,
    out: Location | None = None,
    on: str = "local",
    image: str | None = None,
    advertise: str | None = None,
    metrics: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Comparison:
    """Train under all six frameworks, with the same split, shards, initial weights and dropout.

    The arguments are those of `run`. One framework's failure does not stop the others: RunError is
    raised at the end.
    """
    layers = Layers.parse([*arguments, settings])
    if "framework" in layers.overrides:
        raise InputError("compare runs every framework: leave `framework` out, or use `run`")
    experiments = [layers.experiment(framework) for framework in FRAMEWORKS]
    folders.check_free(out, FRAMEWORKS)
    launcher = open_launcher(Placement(on, image, advertise))
    with _staged(launcher, experiments, metrics, quiet) as (stage, jobs):
        from gradwire.results.comparing import write_comparison

        folder = folders.claim(out, "compare", folders.RESULTS)
        stage.display.announce(jobs, notes_on_idle_settings(layers, experiments), folder)
        comparison = Comparison(folder)
        try:
            for name, job in zip(FRAMEWORKS, jobs, strict=True):
                own_folder = folders.claim(folder / name, name, folders.EXPERIMENT)
                stage.conduct(job.experiment, job, own_folder)
        finally:
            write_comparison(comparison)
    _conclude(list(comparison.runs.values()), folder, stage.display)
    return comparison


def serve(
    *arguments: Argument,
    out: Location | None = None,
    listen: str = DEFAULT_LISTEN,
    advertise: str | None = None,
    keys: Location | None = None,
    servers: bool = True,
    metrics: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """As `run`, but wait for the nodes to `join`. With no `data.path`, they may bring their own."""
    layers = Layers.parse([*arguments, settings])
    asks_for_data = layers.asks_for_data()
    experiment = (layers.without_data() if asks_for_data else layers).experiment()
    bind = Address.parse(listen, "--listen")
    folders.check_free(out)
    launcher = EdgeLauncher(bind, advertise, Path(keys) if keys else None, servers)
    with _staged(launcher, [experiment] if experiment.data.path else [], metrics, quiet) as (
        stage,
        jobs,
    ):
        from gradwire.job import Job, check_without_rows

        def job_for(participants: "Participants") -> Job:
            if surveys := {name: p.survey for name, p in participants.items() if p.survey}:
                job = Job.among_sites(experiment, surveys)
            else:
                job = Job.dealing(experiment, prepare(experiment.data, experiment.seed))
            stage.display.describe([job])
            return job

        check_without_rows(experiment)
        folder = folders.claim(out, experiment.framework, folders.EXPERIMENT)
        stage.display.announce(jobs, notes_on_idle_settings(layers, [experiment]), folder)
        if jobs:
            stage.conduct(experiment, jobs[0], folder)
        else:
            stage.conduct(experiment, job_for, folder, own_files=asks_for_data or None)
    return _conclude([Run(folder)], folder, stage.display)[0]


@contextmanager
def _staged(
    launcher: Launcher, experiments: Sequence[Experiment], metrics: str | None, quiet: bool
) -> Iterator[tuple["Stage", list["Job"]]]:
    # The launcher warms up on another core while the data is read and torch is imported here.
    with closing(launcher), _rare_garbage_collection():
        address = Address.parse(metrics, "--metrics") if metrics else None
        inputs = dict.fromkeys((experiment.data, experiment.seed) for experiment in experiments)
        datasets = {key: prepare(*key) for key in inputs}
        from gradwire.conductor import Stage
        from gradwire.job import Job
        from gradwire.monitor import Monitor

        for experiment in experiments:
            launcher.check(experiment)
        jobs = [Job.dealing(e, datasets[e.data, e.seed]) for e in experiments]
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


def _conclude(runs: list[Run], folder: Path, display: Display) -> list[Run]:
    display.conclude(runs, folder)
    failed = [run.summary for run in runs if run.summary["error"]]
    if errors := [f"{summary['framework']}: {summary['error']}" for summary in failed]:
        raise RunError(f"{'; '.join(errors)}. What was done is in {folder}")
    return runs
