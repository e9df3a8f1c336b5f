"""The time that runs will roughly take here, from timing a few of their training steps."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from gradwire.estimates.pace import Pace
from gradwire.estimates.timing import (
    SECONDS_PER_BYTE,
    SECONDS_PER_MESSAGE,
    SECONDS_PER_PARTICIPANT_ROUND,
    Timing,
    sampled_rounds,
)
from gradwire.jobs.job import Job
from gradwire_core.frameworks import Agreement
from gradwire_core.learning.local import steps_per_round

SECONDS_PER_PARTICIPANT = 0.1
SCORING_SHARE = 0.4  # of the time that it takes to train on a row
SECONDS_TO_START = 4  # importing torch, and the report


class Work(NamedTuple):
    cpu_seconds: float
    serial_seconds: float  # with the machine to itself

    @property
    def seconds(self) -> float:
        return max(self.serial_seconds, self.cpu_seconds / (os.cpu_count() or 1))


class Forecasts:
    def __init__(self) -> None:
        self._work: dict[str, Work] = {}
        self._pace = Pace()

    def add(self, name: str, job: Job) -> None:
        self._work[name] = _work(job, self._pace)

    def alone(self, name: str) -> float:
        return self._work[name].seconds

    def together(self, names: Sequence[str], jobs: int) -> float:
        """Seconds for a campaign of these runs, when `jobs` at a time share this machine."""
        alone = [*map(self.alone, names)]
        cpu_seconds = sum(self._work[name].cpu_seconds for name in names)
        return SECONDS_TO_START + Work(cpu_seconds, max([sum(alone) / jobs, *alone])).seconds


def _work(job: Job, pace: Pace) -> Work:
    row_seconds = pace.row_seconds(job)
    experiment, shards, train = job.experiment, job.shard_rows, job.experiment.train
    rounds_in = experiment.rounds * (1 - experiment.nodes_out / experiment.node_count)
    training = rounds_in * sum(shards) * train.local_epochs * row_seconds
    wire = job.expected_payload * SECONDS_PER_BYTE
    if experiment.parts.is_split:
        wire += rounds_in * sum(steps_per_round(n, train) for n in shards) * 2 * SECONDS_PER_MESSAGE
    scoring = _rows_scored(job) * row_seconds * SCORING_SHARE
    orders = SECONDS_PER_PARTICIPANT + experiment.rounds * SECONDS_PER_PARTICIPANT_ROUND
    rounds = Timing(job, job.network, job.sizes, pace).of_run(sampled_rounds(experiment))
    return Work(
        cpu_seconds=training + wire + scoring + orders * len(experiment.participants),
        serial_seconds=max(rounds, scoring) + SECONDS_PER_PARTICIPANT,
    )


def _rows_scored(job: Job) -> int:
    experiment, evaluation = job.experiment, job.experiment.evaluation
    models = 1 if experiment.parts.agreement is Agreement.SERVER else experiment.node_count
    validations = experiment.rounds // evaluation.every if evaluation.every else 0
    validated = validations * min(models, evaluation.models) * job.counts.validation.sum()
    return int(validated + models * job.counts.test.sum())
