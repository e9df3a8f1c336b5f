"""The command that reports on results."""

import typer

commands = typer.Typer()
