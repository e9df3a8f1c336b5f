"""A node's training on its own rows. It is the same loop for a whole model and for a front end."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gradwire_core.data.dataset import Part
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import node_name
from gradwire_core.learning.conduct import Conduct
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.loss import Objective
from gradwire_core.schema.learning import TrainSettings
from gradwire_core.seeds import derive_seed, random_stream

Rows = NDArray[np.int64]


def steps_per_round(rows: int, settings: TrainSettings) -> int:
    return settings.local_epochs * math.ceil(rows / settings.batch_size)


@dataclass
class Tally:
    """What a participant has done in a round."""

    rows: int = 0
    loss_sum: float = 0.0
    step_seconds: list[float] = field(default_factory=list)
    compute_seconds: float = 0.0  # a node's includes the back end's steps on its batches
    transfer_seconds: float = 0.0
    remote_seconds: float = 0.0  # of its steps, spent waiting for the back end's answers
    merged: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def add(self, mean_loss: Tensor, rows: int, started: float) -> None:
        self.step_seconds.append(time.perf_counter() - started)
        self.rows += rows
        self.loss_sum += mean_loss.item() * rows


class Backward:
    """Leaves a batch's gradient on the parameters, and returns its loss."""

    def __init__(self, learner: Learner, shard: Part) -> None:
        self._learner, self._shard = learner, shard

    def __call__(self, rows: Rows, objective: Objective) -> Tensor:
        features, labels = self._fetch(rows)
        loss = objective(self._learner.forward(features), labels)
        torch.autograd.backward(loss)
        return loss

    def _fetch(self, rows: Rows) -> tuple[Tensor, Tensor]:
        features, labels = map(torch.from_numpy, self._shard.take(rows))
        return features.to(self._learner.device), labels.to(self._learner.device)


class LocalTraining:
    def __init__(
        self,
        learner: Learner,
        shard: Part,
        experiment: Experiment,
        node: int,
        conduct: Conduct,
        backward: Backward,
        after_step: Callable[[float], None],
    ) -> None:
        """`after_step` gets the seconds that a slower machine would have needed on top."""
        self.conduct, self._backward = conduct, backward
        self.learner = learner
        self.steps_per_round = steps_per_round(len(shard.rows), experiment.train)
        self.tally = Tally()
        self.correct_gradients: Callable[[], None] = lambda: None
        self._shard, self._after_step = shard, after_step
        self._experiment, self._node = experiment, node
        self._slowdown = experiment.network.of(node_name(node)).slowdown or 1

    def begin_round(self, number: int, tally: Tally) -> None:
        torch.manual_seed(derive_seed(self._experiment.seed, "dropout layers", self._node, number))
        self.tally = tally
        self.conduct.begin_round(number)
        self._order = random_stream(self._experiment.seed, "batches", self._node, number)

    def batches(self) -> Iterator[Rows]:
        """One round's work."""
        settings = self._experiment.train
        for _ in range(settings.local_epochs):
            shuffled = self._order.permutation(self._shard.rows)
            for start in range(0, len(shuffled), settings.batch_size):
                yield shuffled[start : start + settings.batch_size]

    def train(self, batches: Iterable[Rows], objective: Objective) -> None:
        def as_taught(output: Tensor, labels: Tensor) -> Tensor:
            return objective(output, self.conduct.labels(labels))

        learner, tally = self.learner, self.tally
        for rows in batches:
            started, remote_before = time.perf_counter(), tally.remote_seconds
            loss = self._backward(rows, as_taught)
            self.correct_gradients()
            learner.optimizer.step()
            tally.add(loss, len(rows), started)
            own_seconds = tally.step_seconds[-1] - (tally.remote_seconds - remote_before)
            tally.compute_seconds += own_seconds * self._slowdown
            self._after_step(own_seconds * (self._slowdown - 1))
