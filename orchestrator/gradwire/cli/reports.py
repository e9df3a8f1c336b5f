"""The command that reports on results."""

from pathlib import Path
from typing import Annotated

import typer

import gradwire
from gradwire.cli.common import exit_status

commands = typer.Typer()


@commands.command()
def report(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="A run, comparison or campaign, finished or not."),
    ],
) -> None:
    """Write report.html, and its figures and tables for a paper."""
    with exit_status():
        print(f"The report is {gradwire.report(folder)}")
