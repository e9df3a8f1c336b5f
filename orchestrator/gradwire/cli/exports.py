"""The commands that write files for other programs."""

import sys
from pathlib import Path
from typing import Any

import click

import gradwire
from gradwire.cli.common import ALLOW_PLUGINS, IMAGE, MODEL, ON_SETTINGS, SETTINGS, command, option
from gradwire.detector.new_file import new_file

TESTBED = (SETTINGS, IMAGE, option("--out", "FILE", "A new file. By default it is printed."))


@command(*TESTBED, epilog=ON_SETTINGS)
def compose(arguments: list[str], image: str | None, out: str | None) -> None:
    """Write a testbed for Docker Compose."""
    _write(gradwire.export("compose", *arguments, image=image), out)


@command(*TESTBED, epilog=ON_SETTINGS)
def kubernetes(arguments: list[str], image: str | None, out: str | None) -> None:
    """Write a testbed for Kubernetes."""
    _write(gradwire.export("kubernetes", *arguments, image=image), out)


@command(
    click.argument("run"),
    option("--out", "FILE", "A new file. By default model.onnx.", default="model.onnx"),
    *(MODEL, ALLOW_PLUGINS),
    epilog="RUN is the folder that a run left.",
)
def onnx(run: str, out: str, **options: Any) -> None:
    """Write a run's preprocessing and model as one ONNX file."""
    with new_file(Path(out)) as draft:
        draft.write_bytes(gradwire.export("onnx", run, **options))
    print(f"Wrote {out}")


def _write(text: str, out: str | None) -> None:
    if out:
        with new_file(Path(out)) as draft:
            draft.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)


export = click.Group(
    "export", [compose, kubernetes, onnx], help="Write a testbed or a model for other programs."
)
