"""A node's side of split training: the back end stands in for the loss function."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from gradwire_core import linux
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import BACKEND
from gradwire_core.learning.local import Rows, Tally
from gradwire_core.node.role import Assignment, Progress
from gradwire_core.tensors import Layout, Spec, size_in_bytes
from gradwire_core.wire.streams import Call
from gradwire_proto import training_pb2
from gradwire_proto.training_pb2 import Activations, Gradients

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Backend"]

IN_FLIGHT_BYTES = 128 << 20  # of activations: 8 batches of nids-cnn


def batch_layout(smashed_row: Spec, rows: int) -> Layout:
    return {
        "activations": Spec(smashed_row.dtype, (rows, *smashed_row.shape)),
        "labels": Spec(torch.int64, (rows,)),
    }


def batches_in_flight(experiment: Experiment, smashed_row: Spec) -> int | None:
    """How many the back end invites at a time. None if every node may send when it is ready."""
    fit = IN_FLIGHT_BYTES // size_in_bytes(batch_layout(smashed_row, experiment.train.batch_size))
    return max(fit, 2) if fit < experiment.node_count else None


class Trainer:
    """A node's whole work of one round, alone or with the back end."""

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        self._endpoint, self._loss = assignment.endpoint, assignment.loss
        experiment, network = assignment.experiment, assignment.network
        self._is_split = experiment.parts.is_split
        self._is_crowded = self._is_split and batches_in_flight(experiment, network.smashed_row())
        if self._is_crowded:  # most nodes are waiting, and should not each sit on a batch's memory
            linux.keep_freed_memory(largest=4 << 20)
        self.local = assignment.local_training(progress)

    def train_round(self, serial: int) -> None:
        batches = self.local.batches()
        if not self._is_split:
            self.local.train(batches, self._loss)
            return
        with self._endpoint.call(BACKEND, SERVICE, "Train") as backend:
            if self._is_crowded:
                batches = _when_invited(batches, backend, serial)
            self.local.train(batches, partial(_RemoteLoss.apply, backend, serial, self.local.tally))


def _when_invited(batches: Iterator[Rows], backend: Call, serial: int) -> Iterator[Rows]:
    for batch in batches:
        backend.send(Activations(serial=serial))
        backend.receive(Gradients)
        yield batch


class _RemoteLoss(torch.autograd.Function):
    """Forward sends the activations, backward receives their gradient.

    The activations are thus freed before the gradient arrives. The value is 0: only the back end
    learns the loss.
    """

    @staticmethod
    def forward(
        context: Any, backend: Call, serial: int, tally: Tally, activations: Tensor, labels: Tensor
    ) -> Tensor:
        header = Activations(serial=serial, rows=len(labels))
        backend.send(header, {"activations": activations, "labels": labels})
        context.backend, context.tally, context.sent = backend, tally, time.perf_counter()
        context.layout = {"gradients": Spec(activations.dtype, tuple(activations.shape))}
        return activations.new_zeros(())

    @staticmethod
    def backward(context: Any, *unit: Tensor) -> tuple[None, None, None, Tensor, None]:
        answer, tensors = context.backend.receive(Gradients, lambda _: context.layout)
        tally, round_trip = context.tally, time.perf_counter() - context.sent
        tally.remote_seconds += round_trip
        tally.transfer_seconds += max(0, round_trip - answer.held_seconds)
        tally.compute_seconds += answer.compute_seconds
        return None, None, None, tensors["gradients"].to(unit[0].device), None
