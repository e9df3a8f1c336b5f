"""What commands share. An option's name is the keyword that it becomes in the Python API."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import click

from gradwire.settings.sources import PACKAGED
from gradwire_core.errors import InputError, RunError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

ON_SETTINGS = (
    f"EXPERIMENT is a YAML file or a packaged one ({', '.join(PACKAGED)}); with none, synthetic "
    "flows. KEY=VALUE overrides any setting by its dotted name, as in data.path=flows.csv."
)


def command(*parameters: Decorator, epilog: str = "") -> Callable[..., click.Command]:
    def make(function: Callable[..., None]) -> click.Command:
        guarded: Callable[..., Any] = exit_status()(function)
        described = reduce(lambda done, add: add(done), reversed(parameters), guarded)
        return click.command(epilog=epilog)(described)

    return make


def option(name: str, value: str, meaning: str, **details: Any) -> Decorator:
    return click.option(*name.split(), metavar=value, help=meaning, **details)


def flag(name: str, meaning: str) -> Decorator:
    return click.option(*name.split(), is_flag=True, help=meaning)


@contextmanager
def exit_status() -> Iterator[None]:
    try:
        yield
    except (InputError, RunError, OSError) as error:
        print(f"gradwire: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        print("gradwire: interrupted", file=sys.stderr)
        sys.exit(1)


SETTINGS = click.argument("arguments", nargs=-1, metavar="[EXPERIMENT] [KEY=VALUE]...")
OVERRIDES = click.argument("arguments", nargs=-1, metavar="[KEY=VALUE]...")
QUIET = flag("--quiet", "Print only errors and warnings.")
IMAGE = option("--image", "NAME", "The containers' image.")
ADVERTISE = option("--advertise", "HOST", "This machine, as the others can reach it.")
METRICS = option("--metrics", "HOST:PORT", "Serve figures to Prometheus here.")
MODEL = option("--model", "NAME", "One of the run's models, such as node-2. By default its best.")
ALLOW_PLUGINS = option(
    "--allow-plugin allow_plugins",
    "FILE",
    "A copy of a plug-in that the run uses. Repeatable.",
    multiple=True,
)
