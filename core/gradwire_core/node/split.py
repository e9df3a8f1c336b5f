"""A node's side of split training: the back end stands in for the loss function."""

import time
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from gradwire_core import linux
from gradwire_core.frameworks import BACKEND
from gradwire_core.learning.local import Rows, Tally
from gradwire_core.node.crossing import Crossing
from gradwire_core.node.role import Assignment, Progress
from gradwire_core.privacy.noise import blurred
from gradwire_core.wire.streams import Call
from gradwire_proto import training_pb2
from gradwire_proto.training_pb2 import Activations, Gradients

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Backend"]


class Trainer:
    """A node's whole work of one round, alone or with the back end."""

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        self._endpoint, self._loss = assignment.endpoint, assignment.loss
        experiment, network = assignment.experiment, assignment.network
        self._crossing = Crossing(experiment, network) if experiment.parts.is_split else None
        self._is_crowded = self._crossing and self._crossing.batches_in_flight()
        if self._is_crowded:  # most nodes are waiting, and should not each sit on a batch's memory
            linux.keep_freed_memory(largest=4 << 20)
        self.local = assignment.local_training(progress)

    def train_round(self, serial: int) -> None:
        batches = self.local.batches()
        if not self._crossing:
            self.local.train(batches, self._loss)
            return
        with self._endpoint.call(BACKEND, SERVICE, "Train") as call:
            backend = _BackEnd(call, self._crossing, serial, self.local.tally)
            self.local.train(
                backend.inviting(batches) if self._is_crowded else batches, backend.loss
            )


class _BackEnd:
    """As a node sees it during one round."""

    def __init__(self, call: Call, crossing: Crossing, serial: int, tally: Tally) -> None:
        self._call, self._crossing, self._serial, self._tally = call, crossing, serial, tally
        self._lent, self._lent_parameters = crossing.lent_state(), crossing.lent_parameters()

    def inviting(self, batches: Iterator[Rows]) -> Iterator[Rows]:
        for batch in batches:
            self._call.send(Activations(serial=self._serial))
            self._call.receive(Gradients)
            yield batch

    def loss(self, activations: Tensor, labels: Tensor) -> Tensor:
        activations = blurred(activations, self._crossing.noise)
        lent = self._lent_parameters.values()
        loss: Tensor = _RemoteLoss.apply(self, labels, activations, *lent)  # type: ignore[no-untyped-call]
        return loss

    def send(self, activations: Tensor, labels: Tensor) -> None:
        batch = {"activations": activations, "labels": labels.to(self._crossing.label_type)}
        header = Activations(serial=self._serial, rows=len(labels))
        self._call.send(header, self._crossing.up.encode(batch | self._lent))
        self._expected, self._sent = self._crossing.answer_layout(len(labels)), time.perf_counter()

    def gradients(self) -> list[Tensor]:
        """Of the activations, and then of each lent parameter."""
        answer, tensors = self._crossing.down.receive(
            self._call, Gradients, lambda _: self._expected
        )
        tally, round_trip = self._tally, time.perf_counter() - self._sent
        tally.remote_seconds += round_trip
        tally.transfer_seconds += max(0, round_trip - answer.held_seconds)
        tally.compute_seconds += answer.compute_seconds
        return list(tensors.values())


class _RemoteLoss(torch.autograd.Function):
    """Forward sends the activations, backward receives their gradient.

    The activations are thus freed before the gradient arrives. The value is 0: only the back end
    learns the loss.
    """

    @staticmethod
    def forward(
        context: Any, backend: _BackEnd, labels: Tensor, activations: Tensor, *lent: Tensor
    ) -> Tensor:
        context.backend = backend
        backend.send(activations, labels)
        return activations.new_zeros(())

    @staticmethod
    def backward(context: Any, *unit: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(tensor.to(unit[0].device) for tensor in context.backend.gradients())
