"""`--dask`. A task carries its encoded rows and plug-ins to a worker, and its run's folder back.

So no disk is shared, and the scheduler can give a lost worker's task to another.
"""

# mypy: allow-untyped-calls

import io
import shutil
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from uuid import uuid4
from zipfile import ZIP_DEFLATED, ZipFile

from gradwire.campaigns.runners import MAX_JOBS
from gradwire.campaigns.workers import Worker, WorkerDiedError, stop
from gradwire.launch.launcher import Placement
from gradwire.results.plugins import names_of_copies
from gradwire_core.data.dataset import Dataset
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment
from gradwire_core.schema.machine import LimitSettings

try:
    import distributed
except ImportError:
    raise InputError("--dask needs Dask: pip install 'gradwire[dask]'") from None

ROWS, RUN, PLUGINS = "rows", "run", "plugins"
RETRIES = 2
SPARE_SECONDS = 5

_spare: dict[Timer, Worker] = {}


class Cluster:
    def __init__(self, address: str, jobs: int | None) -> None:
        self._address, self._jobs = address, jobs
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"--dask: cannot reach a scheduler at {address}: {error}") from None
        # Rows in the graph are what lets the scheduler replace a lost worker by itself.
        warnings.filterwarnings("ignore", "Sending large graph", module="distributed")

    def check(self, experiment: Experiment) -> None:
        """Each worker checks its own devices."""
        if experiment.limits != LimitSettings():
            raise InputError("limits need containers, which --dask does not use: leave them out")

    def slots(self) -> int:
        """At least one, because a cluster that adapts grows only when a task is waiting."""
        try:
            if self._client.status == "running":
                return self._jobs or min(sum(self._client.nthreads().values()) or 1, MAX_JOBS)
        except OSError:
            pass
        raise RunError(f"lost the Dask scheduler at {self._address}")

    def conduct(self, experiment: Experiment, dataset: Dataset, folder: Path) -> None:
        # Slurm ends a job by signalling all its processes, and ours may go before Dask's does.
        for _ in range(RETRIES):
            with suppress(WorkerDiedError):
                return self._attempt(experiment, dataset, folder)
        return self._attempt(experiment, dataset, folder)

    def _attempt(self, experiment: Experiment, dataset: Dataset, folder: Path) -> None:
        plugins = {file: Path(PLUGINS, name) for file, name in names_of_copies(experiment).items()}
        parcel = _pack(_files(dataset.folder, ROWS) | _files(folder, RUN) | plugins)
        settings, key = experiment.model_dump_json(), f"gradwire-{uuid4().hex}"
        future = self._client.submit(
            _conduct, version("gradwire"), settings, plugins, parcel, key=key
        )
        try:
            parcel, failure = future.result()
        except distributed.KilledWorker:
            raise RunError("every Dask worker that took it died") from None
        except CancelledError:
            raise RunError(f"the Dask scheduler at {self._address} dropped it") from None
        _replace(folder, parcel)
        if failure:
            raise failure

    def close(self) -> None:
        self._client.close()


def _conduct(
    our_version: str, settings: str, plugins: dict[Path, Path], parcel: bytes
) -> tuple[bytes, BaseException | None]:
    """On a Dask worker. Returns the run's folder, and a failure that its summary does not hold."""
    host = distributed.get_worker()
    task = host.state.tasks[host.get_current_task()]
    if version("gradwire") != our_version:
        raise RunError(f"{host.address} has gradwire {version('gradwire')}, not {our_version}")
    with TemporaryDirectory(dir=host.local_directory) as name:
        scratch = Path(name)
        ZipFile(io.BytesIO(parcel)).extractall(scratch)
        copies = {file: scratch / name for file, name in plugins.items()}
        experiment = Experiment.model_validate_json(settings).with_plugins_at(copies)
        with _warm_worker() as worker, ThreadPoolExecutor(1) as thread:
            run = thread.submit(worker.conduct, experiment, scratch / ROWS, scratch / RUN)
            while wait([run], timeout=0.5).not_done:
                if task.state == "cancelled":  # Dask cannot stop a task that is running
                    stop([worker])
        return _pack(_files(scratch / RUN, RUN)), run.exception()


@contextmanager
def _warm_worker() -> Iterator[Worker]:
    """Importing torch takes longer than a small run, so a worker waits a little for another."""
    try:
        _, worker = _spare.popitem()
    except KeyError:
        worker = Worker(Placement())

    def retire() -> None:
        if _spare.pop(expiry, None):
            stop([worker])

    expiry = Timer(SPARE_SECONDS, retire)
    try:
        yield worker
    finally:
        if worker.is_alive():
            _spare[expiry] = worker
            expiry.start()


def _files(folder: Path, name: str) -> dict[Path, Path]:
    """What it holds, and the names for that in a parcel."""
    return {path: name / path.relative_to(folder) for path in folder.rglob("*")}


def _pack(files: dict[Path, Path]) -> bytes:
    parcel = io.BytesIO()
    with ZipFile(parcel, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for path, name in files.items():
            archive.write(path, name)
    return parcel.getvalue()


def _replace(folder: Path, parcel: bytes) -> None:
    """A folder is never seen with a summary but without the rest."""
    incoming = folder.with_name(f".{folder.name}")
    shutil.rmtree(incoming, ignore_errors=True)
    ZipFile(io.BytesIO(parcel)).extractall(incoming)
    if (incoming / RUN).exists():
        if folder.exists():
            folder.rename(incoming / "earlier")
        (incoming / RUN).rename(folder)
    shutil.rmtree(incoming, ignore_errors=True)
