"""The commands that write files for other programs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import gradwire
from gradwire.cli.common import AllowPlugin, Arguments, Image, exit_status
from gradwire.cli.data import Model, RunFolder
from gradwire.detector.new_file import new_file

commands = typer.Typer()
kinds = typer.Typer(no_args_is_help=True, help="Write a testbed or a model for other programs.")
commands.add_typer(kinds, name="export")

TextFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A new file.", show_default="print it")
]


@kinds.command()
def compose(arguments: Arguments = None, image: Image = None, out: TextFile = None) -> None:
    """Write a testbed for Docker Compose."""
    with exit_status():
        _write(gradwire.export("compose", *arguments or [], image=image), out)


@kinds.command()
def kubernetes(arguments: Arguments = None, image: Image = None, out: TextFile = None) -> None:
    """Write a testbed for Kubernetes."""
    with exit_status():
        _write(gradwire.export("kubernetes", *arguments or [], image=image), out)


@kinds.command()
def onnx(
    run: RunFolder,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file.")] = Path("model.onnx"),
    model: Model = None,
    allow_plugin: AllowPlugin = None,
) -> None:
    """Write a run's preprocessing and model as one ONNX file."""
    with exit_status(), new_file(out) as draft:
        draft.write_bytes(
            gradwire.export("onnx", run, model=model, allow_plugins=allow_plugin or [])
        )
    print(f"Wrote {out}")


def _write(text: str, out: Path | None) -> None:
    if out:
        with new_file(out) as draft:
            draft.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)
