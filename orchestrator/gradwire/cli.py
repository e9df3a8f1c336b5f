"""The command line. It translates arguments and exit statuses; `gradwire.api` does the work."""

import atexit
import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from gradwire import api
from gradwire_core.errors import InputError, RunError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Arguments = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[EXPERIMENT] [KEY=VALUE]...",
        help="A YAML file, `nids` or `beamforming`; with none, synthetic flows. "
        "Then any settings by their dotted names, such as data.path=flows.csv rounds=20.",
        show_default=False,
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where results go.", show_default="a new folder in runs/"),
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print nothing but errors.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gradwire {version('gradwire')}")
        raise typer.Exit


@app.callback()
def gradwire(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train one model under six distributed learning frameworks, and measure what each costs."""


@app.command()
def run(arguments: Arguments = None, out: Out = None, quiet: Quiet = False) -> None:
    """Train under one framework."""
    with _exit_status():
        api.run(*arguments or [], out=out, quiet=quiet)


@app.command()
def compare(arguments: Arguments = None, out: Out = None, quiet: Quiet = False) -> None:
    """Train under all six frameworks, and end with one table."""
    with _exit_status():
        api.compare(*arguments or [], out=out, quiet=quiet)


@contextmanager
def _exit_status() -> Iterator[None]:
    try:
        yield
    except (InputError, RunError, OSError) as error:
        print(f"gradwire: {error}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except KeyboardInterrupt:
        print("gradwire: interrupted", file=sys.stderr)
        raise typer.Exit(1) from None


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Loading torch makes a million lasting objects. Going over them, then and at exit, takes 0.5 s.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="gradwire")
