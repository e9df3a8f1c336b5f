"""The commands that train one run."""

from pathlib import Path
from typing import Annotated

import typer

import gradwire
from gradwire.cli.common import Advertise, Arguments, Image, Metrics, On, Out, Quiet, exit_status
from gradwire_core.addresses import DEFAULT_LISTEN

commands = typer.Typer()

Resume = Annotated[
    bool, typer.Option("--resume", help="Continue the run in --out from its last checkpoint.")
]


@commands.command()
def run(
    arguments: Arguments = None,
    out: Out = None,
    resume: Resume = False,
    on: On = "local",
    image: Image = None,
    advertise: Advertise = None,
    metrics: Metrics = None,
    quiet: Quiet = False,
) -> None:
    """Train under one framework."""
    with exit_status():
        gradwire.run(
            *arguments or [], out=out, on=on, image=image, advertise=advertise, metrics=metrics,
            quiet=quiet, resume=resume,
        )  # fmt: skip


@commands.command()
def serve(
    arguments: Arguments = None,
    out: Out = None,
    resume: Resume = False,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The first of three consecutive ports.")
    ] = DEFAULT_LISTEN,
    advertise: Advertise = None,
    keys: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Keep keys and tokens here, and use them again next time."
        ),
    ] = None,
    servers: Annotated[
        bool, typer.Option(help="Start the aggregator and the back end here, or wait for them too.")
    ] = True,
    metrics: Metrics = None,
    quiet: Quiet = False,
) -> None:
    """Train under one framework, on edge machines that join."""
    with exit_status():
        gradwire.serve(
            *arguments or [], out=out, listen=listen, advertise=advertise, keys=keys,
            servers=servers, metrics=metrics, quiet=quiet, resume=resume,
        )  # fmt: skip
