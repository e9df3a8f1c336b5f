"""The verbs, as functions. Heavy imports wait until the input has passed its checks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any

from gradwire.display import Display
from gradwire.launch.launcher import Launcher
from gradwire.launch.local import LocalLauncher
from gradwire.results import folders
from gradwire.results.reading import Comparison, Run
from gradwire.settings.layers import Layers
from gradwire.settings.relevance import notes_on_idle_settings
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import FRAMEWORKS

if TYPE_CHECKING:
    from gradwire.job import Job

Argument = str | PathLike[str] | Mapping[str, Any]


def run(
    *arguments: Argument,
    out: str | PathLike[str] | None = None,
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
    display = Display(quiet)
    with _prepared([experiment]) as (launcher, [job]):
        from gradwire.conductor import conduct

        folder = folders.claim(out, experiment.framework, folders.EXPERIMENT)
        display.announce([job], notes_on_idle_settings(layers, [experiment]), folder)
        conduct(job, launcher, folder, display)
    result = Run(folder)
    display.conclude([result], folder)
    if result.summary["error"]:
        raise RunError(f"{result.summary['error']}. What was done is in {folder}")
    return result


def compare(
    *arguments: Argument,
    out: str | PathLike[str] | None = None,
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
    display = Display(quiet)
    with _prepared(experiments) as (launcher, jobs):
        from gradwire.conductor import conduct
        from gradwire.results.comparing import write_comparison

        folder = folders.claim(out, "compare", folders.RESULTS)
        display.announce(jobs, notes_on_idle_settings(layers, experiments), folder)
        comparison = Comparison(folder)
        try:
            for job in jobs:
                name = job.experiment.framework
                conduct(
                    job, launcher, folders.claim(folder / name, name, folders.EXPERIMENT), display
                )
        finally:
            write_comparison(comparison)
    runs = comparison.runs
    display.conclude(list(runs.values()), folder)
    if errors := [
        f"{name}: {r.summary['error']}" for name, r in runs.items() if r.summary["error"]
    ]:
        raise RunError(f"{'; '.join(errors)}. What was done is in {folder}")
    return comparison


@contextmanager
def _prepared(experiments: Sequence[Experiment]) -> Iterator[tuple[Launcher, list["Job"]]]:
    # The launcher warms up on another core while the data is read and torch is imported here.
    with LocalLauncher() as launcher:
        inputs = dict.fromkeys((experiment.data, experiment.seed) for experiment in experiments)
        datasets = {key: prepare(*key) for key in inputs}
        from gradwire.job import Job

        yield launcher, [Job.prepare(e, datasets[e.data, e.seed]) for e in experiments]
