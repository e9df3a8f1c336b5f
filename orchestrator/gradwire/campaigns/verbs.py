"""The verbs that train many runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.campaigns import narration
from gradwire.campaigns.axes import read_axis
from gradwire.campaigns.design import Design
from gradwire.campaigns.grid import Point, expand
from gradwire.campaigns.runners import Resources, Runner, open_runner
from gradwire.campaigns.running import carry_out
from gradwire.campaigns.validation import validate
from gradwire.display import Display, _near
from gradwire.launch.launcher import Placement
from gradwire.reporting import report_or_warn
from gradwire.results import folders
from gradwire.results.headline import duration
from gradwire.results.reading import MANIFEST, Campaign, Comparison
from gradwire.settings.layers import Layers
from gradwire.settings.relevance import notes_on_idle_settings
from gradwire.staging import Argument, Location
from gradwire_core.errors import InputError, RunError
from gradwire_core.frameworks import FRAMEWORKS

if TYPE_CHECKING:
    import pandas as pd

    from gradwire.campaigns.record import Record
    from gradwire.job import Job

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
    points, folder, display = expand(design), _folder(design, out), Display(quiet)
    with open_runner(resources, quiet) as runner:
        from gradwire.campaigns.record import Record, locked

        found = validate(points, lambda run, _: runner.check(run.experiment))
        with locked(folder):
            record = Record(folder, points, found.digests)
            display.say(*found.about_data, *_idle(design, points))
            display.say(narration.outlook(record, found.payloads))
            display.say(f"Writing to {_near(record.folder)}", "")
            _complete(design, record, runner, display)
    display.say("", f"The report is {_near(record.folder / folders.REPORT)}")
    display.say(*narration.means(record))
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
    found = validate(points, lambda run, job: forecasts.add(run.folder, job))
    record = Record(folder, points, found.digests)
    plan = [
        {
            "folder": run.folder,
            "state": "finished" if run.folder in record.figures else "to do",
            "payload_bytes": found.payloads[run.folder],
            "seconds": forecasts.seconds([run.folder]),
        }
        for run in record.runs
    ]
    seconds = forecasts.seconds([run.folder for run in record.pending], resources.jobs or 1)
    display.say(*found.about_data, *_idle(design, points), "", *narration.listing(plan), "")
    display.say(f"{narration.outlook(record, found.payloads)}; roughly {duration(seconds)} here")
    display.say(f"It would write to {_near(record.folder)}")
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

    It is a `campaign` over the frameworks, with the arguments of `run`.
    """
    resources = Resources(Placement(on, image, advertise), jobs, dask, listen, keys, metrics)
    layers = Layers.parse([*arguments, settings])
    if "framework" in layers.overrides:
        raise InputError("compare runs every framework: leave `framework` out, or use `run`")
    if resume and out is None:
        raise InputError("--resume needs --out, the folder of the comparison to continue")
    axes = {"framework": read_axis("framework", list(FRAMEWORKS))}
    design = Design("compare", "Six frameworks compared", layers, axes)
    points, display = expand(design), Display(quiet)
    is_continued = resume and out is not None and Path(out, MANIFEST).is_file()
    if not is_continued:
        folders.check_free(out, [MANIFEST, *FRAMEWORKS])
    with open_runner(resources, quiet) as runner:
        from gradwire.campaigns.record import Record, locked

        def examine(run: Point, job: "Job") -> None:
            runner.check(run.experiment)
            checked.append(job)

        checked: list[Job] = []
        found = validate(points, examine)
        folder = Path(out) if out and is_continued else folders.claim(out, design.name, MANIFEST)
        with locked(folder):
            record = Record(folder, points, found.digests)
            display.announce(checked, _idle(design, points), record.folder)
            _complete(design, record, runner, display)
    comparison = Comparison(record.folder)
    display.conclude(list(comparison.runs.values()), record.folder)
    _raise_failures(record)
    return comparison


def _folder(design: Design, out: Location | None) -> Path:
    folder = Path(out) if out is not None else design.default_folder
    if not (folder / MANIFEST).is_file():
        folders.check_free(folder)
    return folder


def _idle(design: Design, points: list[Point]) -> list[str]:
    return notes_on_idle_settings(design.layers, [point.experiment for point in points])


def _complete(design: Design, record: "Record", runner: Runner, display: Display) -> None:
    record.begin(design)
    try:
        carry_out(record, runner, lambda run: display.say(narration.ending(record, run)))
    finally:
        report_or_warn(record.folder, files=True)


def _raise_failures(record: "Record") -> None:
    failures = [f"{name}: {run['error']}" for name, run in record.figures.items() if run["error"]]
    if failures[FAILURES_NAMED:]:
        failures[FAILURES_NAMED:] = [f"and {len(failures) - FAILURES_NAMED:,} more"]
    if failures:
        raise RunError(f"{'; '.join(failures)}. What was done is in {record.folder}")
