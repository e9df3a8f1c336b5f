"""The report that is made when runs have ended."""

from collections.abc import Sequence
from pathlib import Path

from gradwire.reporting import report_or_warn
from gradwire.results.reading import Run


def write_report(runs: Sequence[Run], folder: Path) -> None:
    """A run gets its page alone. A folder of runs also gets the figures and tables as files."""
    report_or_warn(folder, files=all(run.folder != folder for run in runs))
