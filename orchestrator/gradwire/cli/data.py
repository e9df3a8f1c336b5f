"""The commands that read a data file without training."""

import typer

commands = typer.Typer()
