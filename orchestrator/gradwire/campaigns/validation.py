"""Every run of a grid is checked, down to its shards and graphs, before the first one starts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.campaigns.grid import Point, blaming
from gradwire.conducting.display import describe_data
from gradwire.conducting.resuming import Earlier
from gradwire.results.tables import Row
from gradwire_core.data.dataset import Dataset
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.plugins import sha256_of

if TYPE_CHECKING:
    from gradwire.jobs.job import Job


@dataclass
class Findings:
    """What is kept of the runs' jobs, which together may not fit in memory. By folder."""

    digests: dict[str, list[str]] = field(default_factory=dict)
    payloads: dict[str, int] = field(default_factory=dict)
    finished: dict[str, Row] = field(default_factory=dict)
    about_data: dict[str, None] = field(default_factory=dict)  # lines, in order and each once


def validate(
    points: Sequence[Point], folder: Path | None, examine: Callable[[Point, "Job"], object]
) -> Findings:
    """Also refuses a folder whose runs had other settings or other data."""
    found, recent = Findings(), lru_cache(16)(prepare)
    for run in points:
        if run.folder in found.digests:
            continue
        with blaming(run.levels):
            dataset = recent(*run.experiment.data_choice)
            # Only now, so that bad data is refused without waiting for torch.
            from gradwire.campaigns.table import figures_of
            from gradwire.jobs.job import Job

            job = Job.dealing(run.experiment, dataset)
            examine(run, job)
        if folder and (summary := _summary_if_finished(job, folder / run.folder)):
            found.finished[run.folder] = figures_of(summary)
        found.digests[run.folder] = digests_of(run.experiment, dataset)
        found.payloads[run.folder] = job.expected_payload
        found.about_data |= dict.fromkeys(describe_data(job))
    return found


def digests_of(experiment: Experiment, dataset: Dataset) -> list[str]:
    """Of the files that a run reads."""
    return [dataset.description.sha256, *map(sha256_of, experiment.plugin_files())]


def _summary_if_finished(job: "Job", folder: Path) -> dict[str, Any] | None:
    earlier = Earlier.left_in(folder)
    try:
        earlier.check_settings(job.experiment)
        earlier.check_data(job)
    except InputError as refusal:
        advice = "Delete that run's folder to train it anew, or choose another --out"
        raise InputError(f"{refusal}. {advice}") from None
    return earlier.summary if earlier.has_completed(job.experiment) else None
