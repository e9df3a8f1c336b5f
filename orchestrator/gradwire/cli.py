"""The command line. It translates arguments and exit statuses; the Python API does the work."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

import gradwire
from gradwire.api import DEFAULT_LISTEN
from gradwire.logs import log_to_stderr
from gradwire_core.errors import InputError, RunError
from gradwire_core.node.invitation import Invitation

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
        help="A YAML file, `nids`, `beamforming` or `edge`; with none, synthetic flows. "
        "Then any settings by their dotted names, such as data.path=flows.csv rounds=20.",
        show_default=False,
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where results go.", show_default="a new folder in runs/"),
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


def _add_training_command(verb: Callable[..., object], summary: str) -> None:
    @app.command(verb.__name__, help=summary)
    def command(
        arguments: Arguments = None,
        out: Out = None,
        on: On = "local",
        image: Image = None,
        advertise: Advertise = None,
        metrics: Metrics = None,
        quiet: Quiet = False,
    ) -> None:
        with _exit_status():
            verb(
                *arguments or [], out=out, on=on, image=image, advertise=advertise, metrics=metrics,
                quiet=quiet,
            )  # fmt: skip


_add_training_command(gradwire.run, "Train under one framework.")
_add_training_command(gradwire.compare, "Train under all six frameworks, and end with one table.")


@app.command()
def serve(
    arguments: Arguments = None,
    out: Out = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The first of three consecutive ports.")
    ] = DEFAULT_LISTEN,
    advertise: Advertise = None,
    keys: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Keep keys and tokens here, and use them again next time."
        ),
    ] = None,
    servers: Annotated[
        bool, typer.Option(help="Start the aggregator and the back end here, or wait for them too.")
    ] = True,
    metrics: Metrics = None,
    quiet: Quiet = False,
) -> None:
    """Train under one framework, on edge machines that join."""
    with _exit_status():
        gradwire.serve(
            *arguments or [], out=out, listen=listen, advertise=advertise, keys=keys,
            servers=servers, metrics=metrics, quiet=quiet,
        )  # fmt: skip


@app.command()
def join(
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="As `serve` printed it.")],
    token: Annotated[str | None, typer.Option(help="Or set GRADWIRE_TOKEN.")] = None,
    token_file: Annotated[Path | None, typer.Option(metavar="FILE")] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Train on this file. It is never uploaded.")
    ] = None,
    name: Annotated[str, typer.Option(help="A place such as node-2, or any label.")] = "",
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="For a peer or a server.")
    ] = None,
    advertise: Advertise = None,
    metrics: Metrics = None,
    allow_activations: Annotated[
        bool,
        typer.Option(
            "--allow-activations", help="With --data, accept that a back end can rebuild the rows."
        ),
    ] = False,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to wait for the coordinator.")
    ] = Invitation.wait_seconds,
) -> None:
    """Take part in a run that `serve` is waiting to start."""
    log_to_stderr()
    status = 0
    try:
        with _exit_status():
            gradwire.join(
                address, token=token, token_file=token_file, data=data, name=name, listen=listen,
                advertise=advertise or "", metrics=metrics, allow_activations=allow_activations,
                wait=wait,
            )  # fmt: skip
    except typer.Exit as ending:
        status = ending.exit_code
    os._exit(status)  # other threads may be in the middle of a step


@app.command()
def keys(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make keys for `serve --keys`, so that tokens can be handed out first."""
    with _exit_status():
        print(f"The nodes' token is in {gradwire.keys(folder)}")


@app.command()
def export(
    kind: Annotated[str, typer.Argument(metavar="compose|kubernetes")],
    arguments: Arguments = None,
    image: Image = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file.", show_default="print it")
    ] = None,
) -> None:
    """Write a testbed for Docker Compose or Kubernetes."""
    with _exit_status():
        if out and out.exists():
            raise InputError(f"{out} exists: choose another --out, or redirect the output")
        text = gradwire.export(kind, *arguments or [], image=image)
        out.write_text(text, encoding="utf-8") if out else sys.stdout.write(text)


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
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    atexit.register(gc.freeze)  # or exiting goes over torch's million objects, twice
    app(prog_name="gradwire")
