"""Train one model under six distributed learning frameworks, and measure what each costs."""

from gradwire.api import run, serve
from gradwire.campaigns.verbs import campaign, compare, dry_run
from gradwire.deploy.exports import export
from gradwire.detector.predicting import predict
from gradwire.inspecting import inspect
from gradwire.joining import join, keys
from gradwire.planning import plan
from gradwire.reporting import report
from gradwire.results.reading import Campaign, Comparison, Run
from gradwire_core.errors import InputError, RunError

__all__ = [
    "Campaign",
    "Comparison",
    "InputError",
    "Run",
    "RunError",
    "campaign",
    "compare",
    "dry_run",
    "export",
    "inspect",
    "join",
    "keys",
    "plan",
    "predict",
    "report",
    "run",
    "serve",
]
