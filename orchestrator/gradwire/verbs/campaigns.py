"""The verbs that train many runs."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.campaigns import narration
from gradwire.campaigns.design import Design
from gradwire.campaigns.grid import expand, on_ignored
from gradwire.campaigns.runners import Resources
from gradwire.campaigns.session import complete, is_campaign
from gradwire.campaigns.validation import validate
from gradwire.conducting.display import Display, shown_path
from gradwire.launch.launcher import Placement
from gradwire.results import folders
from gradwire.results.headline import duration
from gradwire.results.reading import Campaign, Comparison
from gradwire.settings.layers import Argument, Location
from gradwire.settings.relevance import idle_settings, warn_of_idle
from gradwire_core.errors import InputError, RunError
from gradwire_core.frameworks import FRAMEWORKS

if TYPE_CHECKING:
    import pandas as pd

    from gradwire.campaigns.record import Record
    from gradwire.jobs.job import Job

FAILURES_NAMED = 6


def campaign(
    source: Argument,
    /,
    *arguments: Argument,
    out: Location | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    on: str = "local",
    image: str | None = None,
    listen: str | None = None,
    keys: Location | None = None,
    advertise: str | None = None,
    metrics: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Campaign:
    """Train every run of a grid that its folder does not hold yet.

    `source` is a YAML file, a packaged campaign's name, or a mapping like such a file. The other
    arguments override settings, as for `run`, and also `seeds` and `grid`:

        gradwire.campaign("5g-nidd", "data.path=Combined.csv", seeds=3, grid={"nodes": [4, 8]})

    Raises InputError before anything starts. If runs failed, RunError is raised after the others.
    """
    resources = Resources(Placement(on, image, advertise), jobs, dask, listen, keys, metrics)
    design = Design.parse(source, [*arguments, settings])
    display = Display(quiet)

    def announce(record: "Record") -> None:
        _warn(design, record)
        display.say(*record.found.about_data, narration.outlook(record))
        display.say(f"Writing to {shown_path(record.folder)}", "")

    record = complete(design, _folder(design, out), resources, quiet, announce)
    _conclude(record, display)
    _raise_failures(record)
    return Campaign(record.folder)


def dry_run(
    source: Argument,
    /,
    *arguments: Argument,
    out: Location | None = None,
    jobs: int | None = None,
    quiet: bool = False,
    **settings: Any,
) -> "pd.DataFrame":
    """Validate a `campaign`, and list its runs with the traffic and time to expect of each."""
    resources = Resources(Placement(), jobs)
    design = Design.parse(source, [*arguments, settings])
    points, folder, display = expand(design), _folder(design, out), Display(quiet)
    import pandas as pd

    from gradwire.campaigns.forecast import Forecasts
    from gradwire.campaigns.record import Record

    forecasts = Forecasts()
    found = validate(points, folder, lambda run, job: forecasts.add(run.folder, job))
    record = Record(folder, points, found)
    plan = [
        {
            "folder": run.folder,
            "state": "finished" if run.folder in record.figures else "to do",
            "payload_bytes": found.payloads[run.folder],
            "seconds": forecasts.alone(run.folder),
        }
        for run in record.runs
    ]
    seconds = forecasts.together([run.folder for run in record.pending], resources.jobs or 1)
    _warn(design, record)
    display.say(*found.about_data, "", *narration.listing(plan), "")
    display.say(f"{narration.outlook(record)}; roughly {duration(seconds)} here")
    display.say(f"It would write to {shown_path(record.folder)}")
    return pd.DataFrame(plan)


def compare(
    *arguments: Argument,
    out: Location | None = None,
    resume: bool = False,
    jobs: int | None = None,
    dask: str | None = None,
    on: str = "local",
    image: str | None = None,
    listen: str | None = None,
    keys: Location | None = None,
    advertise: str | None = None,
    metrics: str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Comparison:
    """Train under all six frameworks, with the same split, shards, initial weights and dropout.

    It is a `campaign` over the frameworks, with the arguments of `run`, and `seeds`.
    """
    resources = Resources(Placement(on, image, advertise), jobs, dask, listen, keys, metrics)
    design = Design.of_frameworks([*arguments, settings])
    if resume and out is None:
        raise InputError("--resume needs --out, the folder of the comparison to continue")
    folder, display = None if out is None else Path(out), Display(quiet)
    if not (resume and is_campaign(folder)):
        folders.check_free(out, [folders.MANIFEST, *FRAMEWORKS])
    checked: list[Job] = []

    def announce(record: "Record") -> None:
        _warn(design, record)
        display.announce(checked, record.folder)

    record = complete(design, folder, resources, quiet, announce, checked.append)
    comparison = Comparison(record.folder)
    if "seed" in design.axes:
        _conclude(record, display)
    else:
        display.conclude(list(comparison.runs.values()), record.folder)
    _raise_failures(record)
    return comparison


def _folder(design: Design, out: Location | None) -> Path:
    folder = Path(out) if out is not None else design.default_folder
    if not is_campaign(folder):
        folders.check_free(folder)
    return folder


def _warn(design: Design, record: "Record") -> None:
    warn_of_idle(idle_settings(design.layers, [run.experiment for run in record.runs]))
    for line in on_ignored(record.points):
        logging.getLogger(__name__).warning("gradwire: %s", line)


def _conclude(record: "Record", display: Display) -> None:
    display.say("", f"The report is {shown_path(record.folder / folders.REPORT)}")
    display.say(*narration.means(record))


def _raise_failures(record: "Record") -> None:
    failures = [f"{name}: {run['error']}" for name, run in record.figures.items() if run["error"]]
    if failures[FAILURES_NAMED:]:
        failures[FAILURES_NAMED:] = [f"and {len(failures) - FAILURES_NAMED:,} more"]
    if failures:
        raise RunError(f"{'; '.join(failures)}. What was done is in {record.folder}")
