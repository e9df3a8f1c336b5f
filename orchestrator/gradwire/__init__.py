"""Train one model under six distributed learning frameworks, and measure what each costs."""

from gradwire.reporting import report
from gradwire.results.reading import Campaign, Comparison, Run
from gradwire.verbs.campaigns import campaign, compare, dry_run
from gradwire.verbs.exporting import export
from gradwire.verbs.inspecting import inspect
from gradwire.verbs.joining import join, keys
from gradwire.verbs.planning import plan
from gradwire.verbs.predicting import predict
from gradwire.verbs.training import run, serve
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
