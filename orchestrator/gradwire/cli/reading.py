"""The commands that read data or results without training."""

import json
import sys
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import click

import gradwire
from gradwire.cli.common import ALLOW_PLUGINS, MODEL, OVERRIDES, QUIET, command, flag, option

ON_FILES = "FILE is a file, a folder or a quoted glob."


@command(
    *(click.argument("file"), OVERRIDES, flag("--json as_json", "Print it for programs.")),
    epilog=f"{ON_FILES} KEY=VALUE is any setting, such as data.label=kind.",
)
def inspect(file: str, arguments: list[str], as_json: bool) -> None:
    """Show how a data file will be read."""
    found = gradwire.inspect(file, *arguments)
    print(json.dumps(asdict(found), indent=2) if as_json else found)


@command(
    *(click.argument("run"), click.argument("file")),
    option("--out", "FILE", "A new CSV or Parquet file. By default CSV is printed."),
    option("--carry", "COLUMN,...", "Columns to copy to the output, such as an id.", multiple=True),
    *(MODEL, ALLOW_PLUGINS, QUIET),
    epilog=f"RUN is the folder that a run left. {ON_FILES}",
)
def predict(run: str, file: str, out: str | None, carry: list[str], **options: Any) -> None:
    """Score new rows with a run's model."""
    columns = [name for names in carry for name in names.split(",")]
    with suppress(BrokenPipeError):  # as when piped to `head`
        gradwire.predict(run, file, out=out or sys.stdout.buffer, carry=columns, **options)


@command(
    click.argument("folder", metavar="DIR"),
    epilog="DIR holds a run, a comparison or a campaign, finished or not.",
)
def report(folder: str) -> None:
    """Write report.html, and figures and tables for a paper."""
    print(f"The report is {gradwire.report(folder)}")


COMMANDS = (inspect, predict, report)
