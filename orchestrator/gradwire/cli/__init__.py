"""The command line. It translates arguments and exit statuses; the Python API does the work."""

import atexit
import gc
import signal
import sys

import click

from gradwire.cli import edge, exports, reading, training

EPILOG = """\b
Try:  gradwire compare data.path=flows.csv rounds=20
A run's experiment.yaml has every setting, and docs/settings.md explains them."""

app = click.Group(
    "gradwire",
    [*training.COMMANDS, *reading.COMMANDS, *edge.COMMANDS, exports.export],
    help="Train one model under six distributed learning frameworks, and measure what each costs.",
    epilog=EPILOG,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(package_name="gradwire", message="gradwire %(version)s")(app)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    atexit.register(gc.freeze)  # or exiting goes over torch's million objects, twice
    app(prog_name="gradwire")
