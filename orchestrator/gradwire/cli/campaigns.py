"""The commands that train many runs."""

from pathlib import Path
from typing import Annotated

import typer

import gradwire
from gradwire.campaigns.document import PACKAGED
from gradwire.cli.common import Advertise, Arguments, Image, Metrics, On, Out, Quiet, exit_status

commands = typer.Typer()

Jobs = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="How many runs at once.", show_default="1, or one for each Dask thread"
    ),
]
Dask = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the runs over this Dask cluster.")
]
Listen = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="Train on edge machines that `join --stay` here."),
]
Keys = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="With --listen, keep keys and tokens here for next time."),
]


@commands.command()
def compare(
    arguments: Arguments = None,
    out: Out = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the comparison in --out.")
    ] = False,
    jobs: Jobs = None,
    dask: Dask = None,
    on: On = "local",
    image: Image = None,
    listen: Listen = None,
    keys: Keys = None,
    advertise: Advertise = None,
    metrics: Metrics = None,
    quiet: Quiet = False,
) -> None:
    """Train under all six frameworks, and end with one table."""
    with exit_status():
        gradwire.compare(
            *arguments or [], out=out, resume=resume, jobs=jobs, dask=dask, on=on, image=image,
            listen=listen, keys=keys, advertise=advertise, metrics=metrics, quiet=quiet,
        )  # fmt: skip


@commands.command(epilog=f"The packaged campaigns are {', '.join(PACKAGED)}.")
def campaign(
    source: Annotated[
        str,
        typer.Argument(metavar="CAMPAIGN", help="A YAML file, or a packaged campaign."),
    ],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY=VALUE]...",
            help="Any settings by their dotted names, and also seeds=3 or grid.nodes=4,8.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Where results go, or went.",
            show_default="a folder in runs/ that the same command finds again",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list the runs, with their traffic and time.")
    ] = False,
    jobs: Jobs = None,
    dask: Dask = None,
    on: On = "local",
    image: Image = None,
    listen: Listen = None,
    keys: Keys = None,
    advertise: Advertise = None,
    metrics: Metrics = None,
    quiet: Quiet = False,
) -> None:
    """Train a grid of runs, or carry on with one."""
    with exit_status():
        if dry_run:
            gradwire.dry_run(source, *arguments or [], out=out, jobs=jobs, quiet=quiet)
        else:
            gradwire.campaign(
                source, *arguments or [], out=out, jobs=jobs, dask=dask, on=on, image=image,
                listen=listen, keys=keys, advertise=advertise, metrics=metrics, quiet=quiet,
            )  # fmt: skip
