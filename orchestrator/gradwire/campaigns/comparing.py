"""One experiment under every framework."""

from typing import TYPE_CHECKING, Any

from gradwire.launch.launcher import Placement, open_launcher
from gradwire.results import folders
from gradwire.results.reading import Comparison
from gradwire.settings.layers import Layers
from gradwire.settings.relevance import notes_on_idle_settings
from gradwire.staging import Argument, Location, conclude, staged
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS

if TYPE_CHECKING:
    pass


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
    with staged(launcher, experiments, metrics, quiet) as (stage, jobs):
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
    conclude(list(comparison.runs.values()), folder, stage.display)
    return comparison
