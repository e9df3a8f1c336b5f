"""The command that writes files for other programs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import gradwire
from gradwire.cli.common import Arguments, Image, exit_status
from gradwire_core.errors import InputError

commands = typer.Typer()


@commands.command()
def export(
    kind: Annotated[str, typer.Argument(metavar="compose|kubernetes")],
    arguments: Arguments = None,
    image: Image = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file.", show_default="print it")
    ] = None,
) -> None:
    """Write a testbed for Docker Compose or Kubernetes."""
    with exit_status():
        if out and out.exists():
            raise InputError(f"{out} exists: choose another --out, or redirect the output")
        text = gradwire.export(kind, *arguments or [], image=image)
        out.write_text(text, encoding="utf-8") if out else sys.stdout.write(text)
