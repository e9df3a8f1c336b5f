"""A node's side of split training: the back end stands in for the loss function."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from gradwire_core.frameworks import BACKEND
from gradwire_core.learning.local import LocalTraining, Objective
from gradwire_core.learning.loss import mean_loss
from gradwire_core.node.role import Assignment
from gradwire_core.tensors import Layout, Spec
from gradwire_core.wire.streams import Call
from gradwire_proto import training_pb2
from gradwire_proto.training_pb2 import Activations, Gradients

SERVICE = training_pb2.DESCRIPTOR.services_by_name["Backend"]


def batch_layout(smashed_row: Spec, rows: int) -> Layout:
    return {
        "activations": Spec(smashed_row.dtype, (rows, *smashed_row.shape)),
        "labels": Spec(torch.int64, (rows,)),
    }


def train_round(assignment: Assignment, training: LocalTraining, round_number: int) -> None:
    """A node's whole work of one round, alone or with the back end."""
    with _objective(assignment, round_number) as objective:
        training.train(training.batches(), objective)


@contextmanager
def _objective(assignment: Assignment, round_number: int) -> Iterator[Objective]:
    if assignment.experiment.parts.is_split:
        with assignment.endpoint.call(BACKEND, SERVICE, "Train") as backend:
            yield partial(_RemoteLoss.apply, backend, round_number)
    else:
        yield mean_loss


class _RemoteLoss(torch.autograd.Function):
    """Forward sends the activations, backward receives their gradient.

    The activations are thus freed before the gradient arrives. The value is 0: only the back end
    learns the loss.
    """

    @staticmethod
    def forward(
        context: Any, backend: Call, round_number: int, activations: Tensor, labels: Tensor
    ) -> Tensor:
        header = Activations(round=round_number, rows=len(labels))
        backend.send(header, {"activations": activations, "labels": labels})
        context.backend = backend
        context.layout = {"gradients": Spec(activations.dtype, tuple(activations.shape))}
        return activations.new_zeros(())

    @staticmethod
    def backward(context: Any, *unit: Tensor) -> tuple[None, None, Tensor, None]:
        _, tensors = context.backend.receive(Gradients, lambda _: context.layout)
        return None, None, tensors["gradients"].to(unit[0].device), None
