"""The command that tells what a run would cost."""

from typing import Annotated

import typer

import gradwire
from gradwire.cli.common import Arguments, exit_status
from gradwire.results.tables import inert

commands = typer.Typer()


@commands.command()
def plan(
    arguments: Arguments = None,
    node_flops: Annotated[
        str | None,
        typer.Option(metavar="N", help="A node's budget of forward FLOPs a row, such as 500k."),
    ] = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print exact figures, for programs.")
    ] = False,
) -> None:
    """Show the bytes, FLOPs and time to expect of each framework, cut and hand-off."""
    with exit_status():
        options = gradwire.plan(*arguments or [], node_flops=node_flops, quiet=as_csv)
    if as_csv:
        print(options.map(inert).to_csv(index=False), end="")
