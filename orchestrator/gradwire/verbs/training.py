"""The verbs that train one run."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.conducting.display import Display
from gradwire.conducting.resuming import Earlier, layers_to_resume
from gradwire.conducting.staging import staged
from gradwire.launch.edge import EdgeLauncher
from gradwire.launch.launcher import Placement, open_launcher
from gradwire.results import folders
from gradwire.results.reading import Run
from gradwire.settings.layers import Argument, Layers, Location
from gradwire.settings.relevance import idle_settings, warn_of_idle
from gradwire.trust.keys import Keys
from gradwire_core.addresses import DEFAULT_LISTEN, Address
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment
from gradwire_core.schema.machine import LimitSettings

if TYPE_CHECKING:
    from gradwire.conducting.conductor import Participants


def run(
    *arguments: Argument,
    out: Location | None = None,
    resume: bool = False,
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

    With `resume`, the run in `out` continues from its last checkpoint.

    Raises InputError before anything starts, or RunError after recording what was done.
    """
    layers = _layers([*arguments, settings], out, resume)
    experiment = layers.with_nodes_from_data().experiment()
    _check_folder(out, experiment, resume)
    launcher = open_launcher(Placement(on, image, advertise))
    with staged(launcher, [experiment], metrics, quiet) as (stage, [job]):
        folder = folders.claim(out, experiment.framework, folders.EXPERIMENT, resume)
        warn_of_idle(idle_settings(layers, [experiment]))
        stage.display.announce([job], folder)
        with stage.display.resumable(folder):
            stage.conduct(experiment, job, folder)
    return _concluded(Run(folder), stage.display)


def serve(
    *arguments: Argument,
    out: Location | None = None,
    resume: bool = False,
    listen: str = DEFAULT_LISTEN,
    advertise: str | None = None,
    keys: Location | None = None,
    servers: bool = True,
    metrics: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """As `run`, but wait for the nodes to `join`. With no `data.path`, they may bring their own."""
    layers = _layers([*arguments, settings], out, resume)
    asks_for_data = layers.asks_for_data()
    experiment = (
        layers.without_data() if asks_for_data else layers.with_nodes_from_data()
    ).experiment()
    if asks_for_data and (why := experiment.needs_dealt_rows):
        raise InputError(f"{why}: set data.path, so that the coordinator deals the rows")
    bind = Address.parse(listen, "--listen")
    _check_folder(out, experiment, resume)
    stashed = Keys.stashed_for(Path(out)) if resume and out else None
    launcher = EdgeLauncher(bind, advertise, Path(keys) if keys else stashed, servers, [experiment])
    known_now = [experiment] if experiment.data.path else []
    with staged(launcher, known_now, metrics, quiet) as (stage, jobs):
        from gradwire.jobs.checks import check_without_rows
        from gradwire.jobs.job import Job

        def job_for(experiment: Experiment, participants: "Participants") -> Job:
            if surveys := {name: p.survey for name, p in participants.items() if p.survey}:
                job = Job.among_sites(experiment, surveys)
            else:
                job = Job.dealing(experiment, prepare(*experiment.data_choice))
            stage.display.describe([job])
            return job

        if not jobs:
            check_without_rows(experiment)
        folder = folders.claim(out, experiment.framework, folders.EXPERIMENT, resume)
        warn_of_idle(idle_settings(layers, [experiment]))
        if servers and experiment.limits != LimitSettings():
            warn_of_idle({"limits": "in containers that gradwire starts or exports"})
        stage.display.announce(jobs, folder)
        stash = nullcontext() if keys else launcher.venue.keys.stashed(folder)
        with stash, stage.display.resumable(folder):
            if jobs:
                stage.conduct(experiment, jobs[0], folder)
            else:
                own_files = False if experiment.needs_dealt_rows else asks_for_data or None
                stage.conduct(experiment, job_for, folder, own_files)
    return _concluded(Run(folder), stage.display)


def _layers(arguments: list[Argument], out: Location | None, resume: bool) -> Layers:
    return layers_to_resume(arguments, out) if resume else Layers.parse(arguments)


def _check_folder(out: Location | None, experiment: Experiment, resume: bool) -> None:
    if resume and out and Path(out, folders.EXPERIMENT).exists():
        Earlier.left_in(Path(out)).check_settings(experiment)
    else:
        folders.check_free(out)


def _concluded(run: Run, display: Display) -> Run:
    display.conclude([run], run.folder)
    if error := run.summary["error"]:
        raise RunError(f"{run.summary['framework']}: {error}. What was done is in {run.folder}")
    return run
