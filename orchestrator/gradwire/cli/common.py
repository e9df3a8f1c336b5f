"""The options and exit statuses that commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from gradwire_core.errors import InputError, RunError

Arguments = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[EXPERIMENT] [KEY=VALUE]...",
        help="A YAML file, `nids`, `beamforming` or `edge`; with none, synthetic flows. "
        "Then any settings by their dotted names, such as data.path=flows.csv rounds=20.",
        show_default=False,
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where results go.", show_default="a new folder in runs/"),
]
AllowPlugin = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A copy of a plug-in that the run uses. Repeatable."),
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print nothing but errors.")]
On = Annotated[str, typer.Option(metavar="local|docker|kubernetes", help="Where participants run.")]
Image = Annotated[str | None, typer.Option(metavar="NAME", help="The containers' image.")]
Advertise = Annotated[
    str | None, typer.Option(metavar="HOST", help="This machine, as the others can reach it.")
]
Metrics = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Serve figures to Prometheus here.")
]


@contextmanager
def exit_status() -> Iterator[None]:
    try:
        yield
    except (InputError, RunError, OSError) as error:
        print(f"gradwire: {error}", file=sys.stderr)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except KeyboardInterrupt:
        print("gradwire: interrupted", file=sys.stderr)
        raise typer.Exit(1) from None
