"""Where a campaign's runs are conducted, and the simplest such place: this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from gradwire.conducting.staging import staged
from gradwire.launch.launcher import Launcher, Placement
from gradwire.results import folders
from gradwire.settings.layers import Location
from gradwire_core.data.dataset import Dataset
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment

if TYPE_CHECKING:
    from gradwire.conducting.conductor import Stage

MAX_JOBS = 1024


@dataclass(frozen=True)
class Resources:
    """The user's choices. None of them changes a result."""

    placement: Placement
    jobs: int | None = None
    dask: str | None = None
    listen: str | None = None
    keys: Location | None = None
    metrics: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs not in range(1, MAX_JOBS + 1):
            raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {self.jobs}")
        if self.keys and not self.listen:
            raise InputError("--keys is for edge machines: add --listen")
        if self.listen and (self.placement.on != "local" or self.placement.image):
            raise InputError("--listen waits for edge machines: leave out --on and --image")
        if self.dask and self.placement != Placement():
            raise InputError("--dask runs processes on its workers: leave out --on and its options")
        for option, address in {"--listen": self.listen, "--metrics": self.metrics}.items():
            if address and not self.is_serial:
                raise InputError(f"{option} serves one run at a time: leave out --jobs and --dask")

    @property
    def is_serial(self) -> bool:
        return not self.dask and (self.jobs or 1) == 1


class Runner(Protocol):
    def check(self, experiment: Experiment) -> None:
        """Raise InputError for what cannot be done this way."""

    def slots(self) -> int:
        """How many runs it can take at once, just now."""

    def conduct(self, experiment: Experiment, dataset: Dataset, folder: Path) -> None:
        """Start a run or continue it. Raises only if the folder's summary cannot say why."""

    def close(self) -> None:
        """Interrupt the runs that are under way."""


@dataclass(frozen=True)
class Here:
    """One run after another, in this process."""

    stage: "Stage"

    def check(self, experiment: Experiment) -> None:
        self.stage.launcher.check(experiment)

    def slots(self) -> int:
        return 1

    def conduct(self, experiment: Experiment, dataset: Dataset, folder: Path) -> None:
        from gradwire.jobs.job import Job

        folders.claim(folder, folder.name, folders.EXPERIMENT, resume=True)
        self.stage.conduct(experiment, Job.dealing(experiment, dataset), folder)

    def close(self) -> None:
        """The interrupt has passed through the run already."""


@contextmanager
def here(launcher: Launcher, metrics: str | None, quiet: bool) -> Iterator[Here]:
    with staged(launcher, [], metrics, quiet) as (stage, _):
        yield Here(stage)


def explain(failure: BaseException) -> str:
    return str(failure) if isinstance(failure, InputError | RunError | OSError) else repr(failure)
