"""The commands of an edge machine's operator."""

import os
from pathlib import Path
from typing import Annotated

import typer

import gradwire
from gradwire.cli.common import Advertise, AllowPlugin, Metrics, exit_status
from gradwire.launch import restarting
from gradwire.launch.logs import log_to_stderr
from gradwire_core.node.invitation import Invitation

commands = typer.Typer()


@commands.command()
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
    allow_plugin: AllowPlugin = None,
    wait: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", help="How long to wait for the coordinator to come, or come back."
        ),
    ] = Invitation.wait_seconds,
    stay: Annotated[bool, typer.Option("--stay", help="Serve one run after another.")] = False,
    supervise: Annotated[
        bool, typer.Option("--supervise", help="Start the participant again if it is killed.")
    ] = False,
) -> None:
    """Take part in a run that `serve` is waiting to start."""
    log_to_stderr()
    status = 0
    try:
        with exit_status():
            if supervise and not restarting.is_supervised():
                raise typer.Exit(restarting.supervise())
            gradwire.join(
                address, token=token, token_file=token_file, data=data, name=name, listen=listen,
                advertise=advertise or "", metrics=metrics, allow_activations=allow_activations,
                wait=wait, stay=stay, allow_plugins=allow_plugin or [],
            )  # fmt: skip
    except typer.Exit as ending:
        status = ending.exit_code
    os._exit(status)  # other threads may be in the middle of a step


@commands.command()
def keys(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make keys for `serve --keys`, so that tokens can be handed out first."""
    with exit_status():
        print(f"The nodes' token is in {gradwire.keys(folder)}")
