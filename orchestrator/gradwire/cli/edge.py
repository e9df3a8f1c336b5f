"""The commands of an edge machine's operator."""

import os
import sys
from typing import Any

import click

import gradwire
from gradwire.cli.common import (
    ADVERTISE,
    ALLOW_PLUGINS,
    METRICS,
    command,
    exit_status,
    flag,
    option,
)
from gradwire.launch import restarting
from gradwire.launch.logs import log_to_stderr
from gradwire_core.node.invitation import Invitation


@command(
    click.argument("address", metavar="HOST:PORT"),
    option("--token", "TOKEN", "As `serve` printed it. Or set GRADWIRE_TOKEN."),
    option("--token-file", "FILE", "A file that holds the token."),
    option("--data", "FILE", "Train on this file. It is never uploaded."),
    option("--name", "NAME", "A place such as node-2, or any label.", default=""),
    option("--listen", "HOST:PORT", "Where a peer or a server listens."),
    *(ADVERTISE, METRICS, ALLOW_PLUGINS),
    flag("--allow-activations", "With --data, accept that a back end can rebuild the rows."),
    option(
        "--wait",
        "SECONDS",
        f"For the coordinator to come, or come back. By default {Invitation.wait_seconds}.",
        type=float,
        default=Invitation.wait_seconds,
    ),
    flag("--stay", "Serve one run after another."),
    flag("--supervise", "Start the participant again if it is killed."),
)
def join(address: str, supervise: bool, advertise: str | None, **options: Any) -> None:
    """Take part in a run that `serve` is waiting to start."""
    log_to_stderr()
    status = 0
    try:
        with exit_status():
            if supervise and not restarting.is_supervised():
                sys.exit(restarting.supervise())
            gradwire.join(address, advertise=advertise or "", **options)
    except SystemExit as ending:
        status = int(ending.code or 0)
    os._exit(status)  # other threads may be in the middle of a step


@command(click.argument("folder", metavar="DIR"))
def keys(folder: str) -> None:
    """Make tokens to hand out before `serve --keys`."""
    print(f"The nodes' token is in {gradwire.keys(folder)}")


COMMANDS = (join, keys)
