"""What `campaign` and `compare` share: the folder is theirs alone, and all runs are valid."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from gradwire.campaigns import narration
from gradwire.campaigns.design import Design
from gradwire.campaigns.grid import Point, expand
from gradwire.campaigns.runners import Here, Resources, Runner, here
from gradwire.campaigns.running import carry_out
from gradwire.campaigns.validation import validate
from gradwire.campaigns.workers import Workers
from gradwire.conducting.display import Display
from gradwire.launch.edge import EdgeLauncher
from gradwire.launch.launcher import open_launcher
from gradwire.reporting import report_or_warn
from gradwire.reporting.plans import read_plan
from gradwire.results import folders
from gradwire.trust.keys import Keys
from gradwire_core.addresses import Address
from gradwire_core.errors import InputError

if TYPE_CHECKING:
    from gradwire.campaigns.record import Record
    from gradwire.jobs.job import Job

LOCK = ".lock"


def is_campaign(folder: Path | None) -> bool:
    return folder is not None and (folder / folders.MANIFEST).is_file()


def complete(
    design: Design,
    out: Path | None,
    resources: Resources,
    quiet: bool,
    announce: Callable[["Record"], None],
    notice: Callable[["Job"], None] = lambda _: None,
) -> "Record":
    """Train the runs that `out` lacks. `notice` is shown each run's job, before `announce`."""
    points, display, is_continued = expand(design), Display(quiet), is_campaign(out)

    def examine(run: Point, job: "Job") -> None:
        runner.check(run.experiment)
        notice(job)

    with ExitStack() as stack:
        if out and is_continued:
            stack.enter_context(_locked(out))
            _check_same_campaign(out, design, points)
        runner = stack.enter_context(_open_runner(resources, points, out, quiet))
        found = validate(points, out, examine)
        folder = folders.claim(out, design.name, folders.MANIFEST, is_continued)
        if not is_continued:
            stack.enter_context(_locked(folder))
        if isinstance(runner, Here) and resources.listen and not resources.keys:
            stack.enter_context(runner.stage.launcher.venue.keys.stashed(folder))
        from gradwire.campaigns.record import Record

        record = Record(folder, points, found)
        record.begin(design)
        announce(record)
        stack.callback(report_or_warn, folder, files=True)
        carry_out(record, runner, lambda run: display.say(narration.ending(record, run)))
    return record


def _locked(folder: Path) -> AbstractContextManager[None]:
    return folders.locked(
        folder / LOCK, f"another campaign is writing to {folder}: wait, or stop it"
    )


def _check_same_campaign(folder: Path, design: Design, points: Sequence[Point]) -> None:
    """Or a mistaken --out would replace another's table and report."""
    if not (folder / folders.MANIFEST).stat().st_size:  # it was stopped as it began
        return
    earlier = read_plan(folder)
    in_common = {str(run.folder) for run in earlier.runs} & {point.folder for point in points}
    if earlier.title != design.title and not in_common:
        raise InputError(
            f"{folder} holds another campaign, {earlier.title!r}: choose another --out"
        )


def _open_runner(
    resources: Resources, points: Sequence[Point], out: Path | None, quiet: bool
) -> AbstractContextManager[Runner]:
    if resources.dask:
        from gradwire.campaigns.cluster import Cluster

        return closing(Cluster(resources.dask, resources.jobs))
    if not resources.is_serial:
        return closing(Workers(resources.placement, resources.jobs or 1))
    if not resources.listen:
        return here(open_launcher(resources.placement), resources.metrics, quiet)
    listen, runs = Address.parse(resources.listen, "--listen"), [p.experiment for p in points]
    keys = Path(resources.keys) if resources.keys else out and Keys.stashed_for(out)
    fleet = EdgeLauncher(listen, resources.placement.advertise, keys, True, runs, stay=True)
    return here(fleet, resources.metrics, quiet)
