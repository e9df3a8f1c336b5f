"""The commands that train, or tell what training would cost."""

from typing import Any

import click

import gradwire
from gradwire.campaigns.document import PACKAGED
from gradwire.cli.common import (
    ADVERTISE,
    IMAGE,
    METRICS,
    ON_SETTINGS,
    OVERRIDES,
    QUIET,
    SETTINGS,
    command,
    flag,
    option,
)
from gradwire.results.tables import inert
from gradwire_core.addresses import DEFAULT_LISTEN

FOLDER = (
    option("--out", "DIR", "Where results go. By default a new folder in runs/."),
    flag("--resume", "Continue what is in --out from its last checkpoint."),
)
KEYS = option("--keys", "DIR", "Keep edge machines' keys and tokens here, to use them again.")
PLACEMENT = (
    option("--on", "local|docker|kubernetes", "Where participants run.", default="local"),
    *(IMAGE, ADVERTISE, METRICS),
)
RESOURCES = (
    option("--jobs", "N", "Runs at once. By default 1, or one for each Dask thread.", type=int),
    option("--dask", "ADDRESS", "Spread the runs over this Dask cluster."),
    option("--listen", "HOST:PORT", "Train on edge machines that `join --stay` here."),
    *(KEYS, *PLACEMENT),
)


@command(SETTINGS, *FOLDER, *PLACEMENT, QUIET, epilog=ON_SETTINGS)
def run(arguments: list[str], **options: Any) -> None:
    """Train under one framework."""
    gradwire.run(*arguments, **options)


@command(
    *(SETTINGS, *FOLDER),
    option(
        "--listen",
        "HOST:PORT",
        f"The first of three consecutive ports. By default {DEFAULT_LISTEN}.",
        default=DEFAULT_LISTEN,
    ),
    click.option(
        "--servers/--no-servers",
        default=True,
        help="Start the aggregator and the back end here, or wait for them too.",
    ),
    *(KEYS, ADVERTISE, METRICS, QUIET),
    epilog=ON_SETTINGS,
)
def serve(arguments: list[str], **options: Any) -> None:
    """Train under one framework, on edge machines that join."""
    gradwire.serve(*arguments, **options)


@command(SETTINGS, *FOLDER, *RESOURCES, QUIET, epilog=f"{ON_SETTINGS} seeds=3 repeats each run.")
def compare(arguments: list[str], **options: Any) -> None:
    """Train under all six frameworks, and end with one table."""
    gradwire.compare(*arguments, **options)


@command(
    click.argument("source", metavar="CAMPAIGN"),
    OVERRIDES,
    option("--out", "DIR", "Where results go. By default a folder that the command finds again."),
    flag("--dry-run", "Only list the runs, with their traffic and time."),
    *(*RESOURCES, QUIET),
    epilog=f"CAMPAIGN is a YAML file or a packaged one: {', '.join(PACKAGED)}. KEY=VALUE is any "
    "setting by its dotted name, or as in seeds=3, grid.nodes=4,8 or compare=nodes.",
)
def campaign(source: str, arguments: list[str], dry_run: bool, **options: Any) -> None:
    """Train a grid of runs, or carry on with one."""
    if dry_run:
        gradwire.dry_run(source, *arguments, **{n: options[n] for n in ("out", "jobs", "quiet")})
    else:
        gradwire.campaign(source, *arguments, **options)


@command(
    SETTINGS,
    option("--node-flops", "N", "A node's budget of forward FLOPs a row, such as 500k."),
    flag("--csv as_csv", "Print exact figures, for programs."),
    epilog=ON_SETTINGS,
)
def plan(arguments: list[str], node_flops: str | None, as_csv: bool) -> None:
    """Show the bytes, FLOPs and time to expect of each cut."""
    options = gradwire.plan(*arguments, node_flops=node_flops, quiet=as_csv)
    if as_csv:
        print(options.map(inert).to_csv(index=False), end="")


COMMANDS = (run, serve, compare, campaign, plan)
