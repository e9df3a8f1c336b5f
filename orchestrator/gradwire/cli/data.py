"""The commands that read a data file without training."""

import json
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import gradwire
from gradwire.cli.common import AllowPlugin, Quiet, exit_status

commands = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", help="A file, a folder or a quoted glob.")]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="The folder that a run left.")]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="One of the run's models, such as node-2.",
        show_default="the one with the lowest validation loss",
    ),
]


@commands.command()
def inspect(
    file: File,
    settings: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Settings, such as data.label=kind."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print it for programs.")] = False,
) -> None:
    """Show how a data file will be read."""
    with exit_status():
        found = gradwire.inspect(file, *settings or [])
    print(json.dumps(asdict(found), indent=2) if as_json else found)


@commands.command()
def predict(
    run: RunFolder,
    file: File,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new CSV or Parquet file.", show_default="print CSV"),
    ] = None,
    carry: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN,...", help="Columns to copy to the output, such as an id."),
    ] = None,
    model: Model = None,
    allow_plugin: AllowPlugin = None,
    quiet: Quiet = False,
) -> None:
    """Score new rows with a run's model."""
    columns = [name for names in carry or [] for name in names.split(",")]
    with exit_status(), suppress(BrokenPipeError):  # as when piped to `head`
        gradwire.predict(
            run,
            file,
            out=out or sys.stdout.buffer,
            carry=columns,
            model=model,
            allow_plugins=allow_plugin or [],
            quiet=quiet,
        )
