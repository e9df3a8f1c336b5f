"""The split back-end server: finishes each batch's forward pass, and returns its gradient."""

import threading
import time
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from queue import SimpleQueue
from typing import NamedTuple

import torch
from torch import Tensor

from gradwire_core.frameworks import Training, node_index
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.local import Tally, steps_per_round
from gradwire_core.learning.loss import mean_loss
from gradwire_core.node.role import Assignment
from gradwire_core.node.split import SERVICE, batch_layout, batches_in_flight
from gradwire_core.seeds import derive_seed
from gradwire_core.tensors import Layout, Tensors
from gradwire_core.wire.frames import MalformedError, pack
from gradwire_core.wire.inbox import Inbox
from gradwire_core.wire.streams import Served
from gradwire_proto.control_pb2 import Round
from gradwire_proto.training_pb2 import Activations, Gradients
from gradwire_server.back_ends import BackEndPerNode, SharedBackEnd


class Batch(NamedTuple):
    tensors: Tensors
    answers: SimpleQueue[Tensor]


class Backend:
    def __init__(self, assignment: Assignment) -> None:
        self._experiment = experiment = assignment.experiment
        self._smashed_row = assignment.network.smashed_row()
        self._classes = assignment.network.classes
        kind = BackEndPerNode if experiment.has_backend_per_node else SharedBackEnd
        self._back_end = kind(assignment.network.back, experiment)
        self._batches: Inbox[Batch] = Inbox()
        self._in_flight = batches_in_flight(experiment, self._smashed_row)
        self._invitations = [threading.Semaphore(0) for _ in assignment.node_names]
        self._uninvited: Iterator[int] = iter([])
        assignment.endpoint.listen(SERVICE, {"Train": self._train}, assignment.node_names)

    def play(self, order: Round) -> Tally:
        torch.manual_seed(derive_seed(self._experiment.seed, "back-end dropout", order.number))
        learners = {member.node: self._back_end.learner_for(member) for member in order.members}
        tally = Tally()
        turns = self._turns(order)
        if self._in_flight:
            self._uninvited = iter(turns)
            self._invite(self._in_flight)
        for node in turns:
            _step(learners[node], self._batches.take((order.number, node)), tally)
        self._back_end.end_round(order.members, order.average)
        return tally

    def model(self) -> Tensors:
        return self._back_end.model()

    def _turns(self, order: Round) -> list[int]:
        """Whose batch each step takes. Others' batches arrive meanwhile, and wait."""
        settings = self._experiment.train
        turns = [[m.node] * steps_per_round(m.rows, settings) for m in order.members]
        if self._experiment.parts.training is Training.FRONT_IN_TURN:
            return list(chain(*turns))
        return [node for node in chain(*zip_longest(*turns)) if node is not None]

    def _invite(self, count: int) -> None:
        for node in islice(self._uninvited, count):
            self._invitations[node].release()

    def _train(self, call: Served) -> Iterator[bytes]:
        node = node_index(call.other)
        answers: SimpleQueue[Tensor] = SimpleQueue()
        while True:
            if self._in_flight:
                call.receive(Activations)
                self._invitations[node].acquire()
                yield from pack(Gradients())
            header, tensors = call.receive(Activations, self._expected)
            labels = tensors["labels"].numpy()
            if not 0 <= labels.min() <= labels.max() < self._classes:
                raise MalformedError("a label names no class")
            self._batches.put((header.round, node), Batch(tensors, answers))
            del header, tensors  # or they would be held until this node's next batch has come
            yield from pack(Gradients(), {"gradients": answers.get()})
            self._invite(1)

    def _expected(self, header: Activations) -> Layout:
        if not 0 < header.rows <= self._experiment.train.batch_size:
            raise MalformedError(f"a batch cannot have {header.rows} rows")
        return batch_layout(self._smashed_row, header.rows)


def _step(learner: Learner, batch: Batch, tally: Tally) -> None:
    started = time.perf_counter()
    activations = batch.tensors["activations"].to(learner.device).requires_grad_()
    labels = batch.tensors["labels"].to(learner.device)
    loss = mean_loss(learner.forward(activations), labels)
    torch.autograd.backward(loss)
    assert activations.grad is not None
    batch.answers.put(activations.grad)  # it travels while the optimiser steps
    learner.optimizer.step()
    tally.add(loss, len(labels), started)
