"""Reports, made from a folder's files alone. Importing this loads none of the machinery."""

import logging
from os import PathLike
from pathlib import Path


def report(folder: str | PathLike[str], *, files: bool = True) -> Path:
    """Write the report of a run, comparison or campaign, finished or not, and return its path.

    Each figure is also saved in `folder`/report as SVG and PDF, and each table as CSV, Markdown and
    LaTeX. Without `files`, that is done only where an earlier report's would go out of date.

    Raises InputError if the folder holds no results, or damaged ones.
    """
    from gradwire.reporting.publishing import publish

    return publish(Path(folder), files)


def report_or_warn(folder: Path, *, files: bool) -> None:
    """For the end of a run or campaign, whose results matter more than their report."""
    try:
        report(folder, files=files)
    except Exception as error:
        logging.getLogger(__name__).warning(
            "gradwire: the results are in %s, but their report failed: %s: %s",
            *(folder, type(error).__name__, error),
        )
