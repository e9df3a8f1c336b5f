"""The names in a results folder, and the rule that none is ever overwritten."""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from os import PathLike
from pathlib import Path

from gradwire_core.errors import InputError, RunError

FORMAT = 1

EXPERIMENT = "experiment.yaml"
SUMMARY = "summary.json"
ROUNDS = "rounds.csv"
TRAFFIC = "traffic.csv"
MODEL = "model.safetensors"
MODELS = "models"
ENCODER = "encoder.json"
REPORT = "report.html"
LOGS = "logs"
RESULTS = "results.csv"
MANIFEST = "campaign.json"
EVENTS = "events.csv"
PRIVACY = "privacy.csv"
CHECKPOINT = "checkpoint"
PLUGINS = "plugins"

TABLES = (ROUNDS, TRAFFIC, EVENTS)
_OURS = (
    *(EXPERIMENT, SUMMARY, *TABLES, PRIVACY, MODEL, MODELS, ENCODER),
    *(REPORT, LOGS, RESULTS, CHECKPOINT, PLUGINS),
)


def check_free(out: str | PathLike[str] | None, subfolders: Iterable[str] = ()) -> None:
    if out is None:
        return
    if Path(out).exists() and not Path(out).is_dir():
        raise InputError(f"--out: {out} is a file; name a folder")
    for name in (*_OURS, *subfolders):
        if Path(out, name).exists():
            raise InputError(_taken(out, name))


def claim(out: str | PathLike[str] | None, label: str, marker: str, resume: bool = False) -> Path:
    """Of two runs that want one folder, only the one that creates `marker` gets it."""
    try:
        folder = Path(out) if out is not None else _new_folder(label)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / marker).touch(exist_ok=resume)
    except FileExistsError:
        raise InputError(_taken(out or "runs", marker)) from None
    except OSError as error:
        raise InputError(f"--out: cannot write to {out or 'runs'}: {error.strerror}") from None
    return folder.absolute()


@contextmanager
def released_unless_used(folder: Path) -> Iterator[Path]:
    """Yields the folder for logs. If no run began, only a failure's logs are worth keeping."""
    (folder / LOGS).mkdir(exist_ok=True)
    try:
        yield folder / LOGS
    except RunError as error:
        raise RunError(f"{error}. The logs are in {folder / LOGS}") from None
    except (InputError, KeyboardInterrupt):
        if not (folder / ROUNDS).exists():
            for ours in (LOGS, CHECKPOINT, PLUGINS):
                shutil.rmtree(folder / ours, ignore_errors=True)
            (folder / EXPERIMENT).unlink()
            with suppress(OSError):  # the user's own files are in it
                folder.rmdir()
        raise


@contextmanager
def locked(lock: Path, refusal: str) -> Iterator[None]:
    """The lock goes with its process, however that ends."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock, timeout=0).acquire()
    except Timeout:
        raise InputError(refusal) from None
    except OSError as error:
        raise InputError(f"--out: cannot write to {lock.parent}: {error.strerror}") from None
    with held:
        yield


def _new_folder(label: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    name, copies = f"{label}-{time.strftime('%Y%m%d-%H%M%S')}", count(2)
    folder = Path("runs", name)
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = Path("runs", f"{name}-{next(copies)}")


def _taken(out: str | PathLike[str], name: str) -> str:
    advice = "choose another --out" + ", or --resume" * Path(out, ROUNDS).exists()
    return f"{out} already holds {name}, and a run is never overwritten: {advice}"
