"""The command line. It translates arguments and exit statuses; the Python API does the work."""

import atexit
import gc
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from gradwire.cli import campaigns, data, edge, exports, planning, reports, training

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for group in (training, campaigns, planning, reports, edge, data, exports):
    app.add_typer(group.commands)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gradwire {version('gradwire')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train one model under six distributed learning frameworks, and measure what each costs."""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    atexit.register(gc.freeze)  # or exiting goes over torch's million objects, twice
    app(prog_name="gradwire")
