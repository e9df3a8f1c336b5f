"""How fast this machine computes, from timing a little of a run's work."""

import time
from collections.abc import Callable, Hashable
from copy import deepcopy
from functools import cache

import numpy as np
import torch

from gradwire.jobs.job import Dealt, Job
from gradwire_core.learning.learner import Learner, torch_threads
from gradwire_core.learning.loss import mean_loss
from gradwire_core.node.role import backward_for
from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.tensors import layout_of
from gradwire_core.wire.codecs.coder import Coder

TRIALS = 4


class Pace:
    def __init__(self) -> None:
        self._row_seconds: dict[Hashable, float] = {}
        self.codec_seconds = cache(_codec_seconds)

    def row_seconds(self, job: Job) -> float:
        """To train the whole model on one row."""
        experiment, model = job.experiment, job.experiment.model
        shape = job.network.features, experiment.train.batch_size
        step = (model.name, model.kernels, shape, experiment.is_private)
        if step not in self._row_seconds:
            self._row_seconds[step] = _row_seconds(job)
        return self._row_seconds[step]


def _row_seconds(job: Job) -> float:
    assert isinstance(job.rows, Dealt)
    dataset = job.rows.dataset
    batch = np.asarray(dataset.train[: job.experiment.train.batch_size])
    learner = Learner(deepcopy(job.network.whole), job.experiment, "cpu")
    backward = backward_for(learner, dataset.part(batch), job.experiment, noise_multiplier=1)

    def step() -> None:
        backward(batch, mean_loss)
        learner.optimizer.step()

    return _least_seconds(step) / len(batch)


def _codec_seconds(name: str, settings: CompressionSettings) -> float:
    """To encode and decode one number."""
    coder = Coder(name, settings, ["probe"])
    probe = {"probe": torch.randn(256, 1024, generator=torch.Generator().manual_seed(0)).relu()}
    seconds = _least_seconds(lambda: coder.decode(coder.encode(probe), layout_of(probe)))
    return seconds / probe["probe"].numel()


def _least_seconds(work: Callable[[], object]) -> float:
    """In CPU time on one thread, so that a busy machine does not mislead."""
    times = []
    with torch_threads(1), torch.random.fork_rng(devices=[]):
        for _ in range(TRIALS):
            started = time.thread_time()
            work()
            times.append(time.thread_time() - started)
    return min(times)
