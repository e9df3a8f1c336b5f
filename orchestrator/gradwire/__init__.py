"""Train one model under six distributed learning frameworks, and measure what each costs."""

from gradwire.api import run, serve
from gradwire.campaigns.comparing import compare
from gradwire.deploy.exports import export
from gradwire.joining import join, keys
from gradwire.results.reading import Comparison, Run
from gradwire_core.errors import InputError, RunError

__all__ = [
    "Comparison",
    "InputError",
    "Run",
    "RunError",
    "compare",
    "export",
    "join",
    "keys",
    "run",
    "serve",
]
