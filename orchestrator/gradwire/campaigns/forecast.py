"""The time that runs will roughly take here, from timing a few of their training steps."""

import os
import time
from collections.abc import Hashable, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch

from gradwire.job import Dealt, Job
from gradwire_core.frameworks import Agreement, Training, node_name
from gradwire_core.learning.learner import Learner, torch_threads
from gradwire_core.learning.local import LocalTraining, steps_per_round
from gradwire_core.learning.loss import mean_loss
from gradwire_core.schema.network import NetworkSettings

# CPU time beside the steps, as measured on loopback. Both ends of a link are counted.
SECONDS_PER_BYTE = 0.8e-9
SECONDS_PER_SPLIT_STEP = 0.8e-3
SECONDS_PER_PARTICIPANT = 0.1
SECONDS_PER_PARTICIPANT_ROUND = 3e-3
SCORING_SHARE = 0.4  # of the time that it takes to train on a row
SECONDS_TO_START = 4  # importing torch, and the report
TIMED_STEPS = 4


class Work(NamedTuple):
    cpu_seconds: float
    serial_seconds: float  # what no number of cores would shorten

    @property
    def seconds(self) -> float:
        return max(self.serial_seconds, self.cpu_seconds / (os.cpu_count() or 1))


class Forecasts:
    def __init__(self) -> None:
        self._work: dict[str, Work] = {}
        self._row_seconds: dict[Hashable, float] = {}

    def add(self, name: str, job: Job) -> None:
        model = job.experiment.model
        step = (model.name, model.kernels, job.network.features, job.experiment.train.batch_size)
        if step not in self._row_seconds:
            self._row_seconds[step] = _time_a_row(job)
        self._work[name] = _work(job, self._row_seconds[step])

    def alone(self, name: str) -> float:
        return self._work[name].seconds

    def together(self, names: Sequence[str], jobs: int) -> float:
        """Seconds for a campaign of these runs, when `jobs` at a time share this machine."""
        alone = [*map(self.alone, names)]
        cpu_seconds = sum(self._work[name].cpu_seconds for name in names)
        return SECONDS_TO_START + Work(cpu_seconds, max([sum(alone) / jobs, *alone])).seconds


def _work(job: Job, row_seconds: float) -> Work:
    experiment, shards, train = job.experiment, job.shard_rows, job.experiment.train
    rounds_in = experiment.rounds * (1 - experiment.nodes_out / experiment.node_count)
    training = rounds_in * sum(shards) * train.local_epochs * row_seconds
    wire = job.expected_payload * SECONDS_PER_BYTE
    if experiment.parts.is_split:
        wire += rounds_in * sum(steps_per_round(n, train) for n in shards) * SECONDS_PER_SPLIT_STEP
    scoring = _rows_scored(job) * row_seconds * SCORING_SHARE
    orders = SECONDS_PER_PARTICIPANT + experiment.rounds * SECONDS_PER_PARTICIPANT_ROUND
    longest_chain = {
        Training.WHOLE: training * max(shards) / sum(shards),
        Training.FRONT_IN_PARALLEL: training + wire / 2,
        Training.FRONT_IN_TURN: training + wire,
    }[experiment.parts.training]
    return Work(
        cpu_seconds=training + wire + scoring + orders * len(experiment.participants),
        serial_seconds=max(longest_chain + _shaping(job, rounds_in, training), scoring) + orders,
    )


def _shaping(job: Job, rounds_in: float, training: float) -> float:
    """What the `network` settings add."""
    experiment, parts = job.experiment, job.experiment.parts
    if experiment.network == NetworkSettings():
        return 0
    own_flops, backend_flops = job.network.flops()
    delays = []
    for node, rows in enumerate(job.shard_rows):
        link, share = experiment.network.of(node_name(node)), rows / sum(job.shard_rows)
        bits_each_way = (
            4 * job.expected_payload * (share if parts.is_split else 1 / len(job.shard_rows))
        )
        trips = rounds_in * (steps_per_round(rows, experiment.train) if parts.is_split else 1)
        computing = training * share * own_flops / (own_flops + backend_flops)
        delays.append(
            sum(bits_each_way / rate for rate in (link.uplink, link.downlink) if rate)
            + 2 * trips * (link.latency or 0)
            + computing * ((link.slowdown or 1) - 1)
        )
    return sum(delays) if parts.training is Training.FRONT_IN_TURN else max(delays)


def _rows_scored(job: Job) -> int:
    experiment, evaluation = job.experiment, job.experiment.evaluation
    models = 1 if experiment.parts.agreement is Agreement.SERVER else experiment.node_count
    validations = experiment.rounds // evaluation.every if evaluation.every else 0
    validated = validations * min(models, evaluation.models) * job.counts.validation.sum()
    return int(validated + models * job.counts.test.sum())


def _time_a_row(job: Job) -> float:
    """In CPU time on one thread, so that a busy machine does not mislead."""
    assert isinstance(job.rows, Dealt)
    dataset = job.rows.dataset
    batch = np.asarray(dataset.train[: job.experiment.train.batch_size])
    learner = Learner(deepcopy(job.network.whole), job.experiment, "cpu")
    training = LocalTraining(learner, dataset.part(batch), job.experiment, node=0)
    times = []
    with torch_threads(1), torch.random.fork_rng(devices=[]):
        for _ in range(TIMED_STEPS):
            started = time.thread_time()
            training.train([batch], mean_loss)
            times.append(time.thread_time() - started)
    return min(times) / len(batch)
