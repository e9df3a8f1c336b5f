"""Every run of a grid is checked, down to its shards and graphs, before the first one starts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from gradwire.campaigns.grid import Point, blaming
from gradwire.display import _describe_data
from gradwire_core.data.prepare import prepare

if TYPE_CHECKING:
    from gradwire.job import Job


@dataclass
class Findings:
    """What is kept of the runs' jobs, which together may not fit in memory. By folder."""

    digests: dict[str, str] = field(default_factory=dict)
    payloads: dict[str, int] = field(default_factory=dict)
    about_data: dict[str, None] = field(default_factory=dict)  # lines, in order and each once


def validate(points: Sequence[Point], examine: Callable[[Point, "Job"], object]) -> Findings:
    findings, recent = Findings(), lru_cache(16)(prepare)
    for run in points:
        if run.folder in findings.digests:
            continue
        with blaming(run.levels):
            dataset = recent(run.experiment.data, run.experiment.seed)
            from gradwire.job import Job  # only now, so that bad data is refused without torch

            job = Job.dealing(run.experiment, dataset)
            examine(run, job)
        findings.digests[run.folder] = job.description.sha256
        findings.payloads[run.folder] = job.expected_payload
        findings.about_data |= dict.fromkeys(_describe_data(job))
    return findings
