"""Which runs a folder should hold: campaign.json says, or else they are those that are there."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from gradwire.results import folders
from gradwire.results.stored import read_versioned
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS

Values = dict[str, str]  # by axis


class PlannedRun(BaseModel):
    folder: Path
    framework: str = ""
    seed: int | None = None
    values: Values = {}


class Published(BaseModel):
    """A paper's figures are text, because it may give only a bound, such as ">.974"."""

    framework: str
    values: Values = {}
    source: str
    accuracy: str | None = None
    macro_f1: str | None = None
    mb_per_node_round: str | None = None


class Plan(BaseModel):
    title: str = ""
    notes: list[str] = []
    axes: list[str] = []
    compare: str | None = None
    runs: list[PlannedRun]
    published: list[Published] = []


def read_plan(folder: Path) -> Plan:
    if not folder.is_dir():
        cause = "is a file: name its folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {cause}")
    if (folder / folders.MANIFEST).is_file():
        return _read_campaign(folder / folders.MANIFEST)
    if is_run(folder):
        return Plan(runs=[PlannedRun(folder=Path())])
    found = sorted(path.name for path in folder.iterdir() if is_run(path))
    if (folder / folders.RESULTS).is_file() and FRAMEWORKS.keys() >= set(found):
        return Plan(runs=[PlannedRun(folder=Path(name), framework=name) for name in FRAMEWORKS])
    if not found:
        raise InputError(f"{folder} holds no run, comparison or campaign")
    return Plan(runs=[PlannedRun(folder=Path(name)) for name in found])


def is_run(folder: Path) -> bool:
    """An experiment.yaml alone may be a user's own, unless a run has just claimed the folder."""
    claimed = (folder / folders.EXPERIMENT).is_file() and (folder / folders.LOGS).is_dir()
    return claimed or (folder / folders.ROUNDS).is_file() or (folder / folders.SUMMARY).is_file()


def _read_campaign(path: Path) -> Plan:
    try:
        return Plan.model_validate(read_versioned(path))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} is damaged: {where}: {first['msg']}") from None
