"""The files that stand beside a comparison's runs."""

from gradwire.results import folders, summary
from gradwire.results.reading import Comparison
from gradwire.results.report import write_report
from gradwire.results.tables import Table

COLUMNS = (
    *("framework", "status", "nodes", "seed", "rounds"),
    *summary.SCORES,
    "rounds_to_target",
    *summary.COSTS,
    *("flops_per_node", "control_bytes", "seconds", "kernels", "model_sha256"),
)


def write_comparison(comparison: Comparison) -> None:
    runs = list(comparison.runs.values())
    Table(comparison.folder / folders.RESULTS, COLUMNS).append(run.summary for run in runs)
    if runs:
        write_report(runs, comparison.folder)
