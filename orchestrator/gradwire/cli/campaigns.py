"""The commands that train many runs."""

import typer

import gradwire
from gradwire.cli.common import Advertise, Arguments, Image, Metrics, On, Out, Quiet, exit_status

commands = typer.Typer()


@commands.command()
def compare(
    arguments: Arguments = None,
    out: Out = None,
    on: On = "local",
    image: Image = None,
    advertise: Advertise = None,
    metrics: Metrics = None,
    quiet: Quiet = False,
) -> None:
    """Train under all six frameworks, and end with one table."""
    with exit_status():
        gradwire.compare(
            *arguments or [], out=out, on=on, image=image, advertise=advertise, metrics=metrics,
            quiet=quiet,
        )  # fmt: skip
