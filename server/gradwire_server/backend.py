"""The split back-end server: finishes each batch's forward pass, and returns its gradient."""

import time
from collections.abc import Iterator
from itertools import chain, zip_longest
from queue import SimpleQueue
from typing import NamedTuple

import torch

from gradwire_core.frameworks import Training, node_name
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.local import Tally, steps_per_round
from gradwire_core.learning.optimizer import gradient_of
from gradwire_core.node.crossing import Crossing
from gradwire_core.node.role import Assignment, Progress
from gradwire_core.node.split import SERVICE
from gradwire_core.seeds import derive_seed
from gradwire_core.tensors import Layout, Tensors, are_finite
from gradwire_core.wire.frames import MalformedError
from gradwire_core.wire.streams import LinkError, Served
from gradwire_proto.control_pb2 import Round
from gradwire_proto.training_pb2 import Activations, Gradients
from gradwire_server.back_ends import BackEndPerNode, SharedBackEnd
from gradwire_server.usher import Usher

Answers = SimpleQueue[tuple[Gradients, Tensors] | None]  # None ends the call


class Batch(NamedTuple):
    node: str
    tensors: Tensors
    arrived: float
    answers: Answers


class Backend:
    saved: tuple[str, ...] = ("_back_end",)

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        self._experiment = experiment = assignment.experiment
        self._crossing = crossing = Crossing(experiment, assignment.network)
        self._classes, self._loss = assignment.network.classes, assignment.loss
        kind = BackEndPerNode if experiment.has_backend_per_node else SharedBackEnd
        self._back_end = kind(assignment.network, experiment)
        self._lent, self._lent_parameters = crossing.lent_state(), crossing.lent_parameters()
        self._inbox, self._progress = assignment.endpoint.inbox, progress
        capacity = crossing.batches_in_flight()
        self._is_crowded, self._usher = bool(capacity), Usher(capacity or 0)
        assignment.endpoint.listen(SERVICE, {"Train": self._train}, assignment.node_names)

    def play(self, order: Round, tally: Tally) -> None:
        torch.manual_seed(derive_seed(self._experiment.seed, "back-end dropout", order.number))
        members = {node_name(member.node): member for member in order.members}
        learners = {node: self._back_end.learner_for(member) for node, member in members.items()}
        due = {node: steps_per_round(m.rows, self._experiment.train) for node, m in members.items()}
        for batch in self._batches(order.serial, due):
            if are_finite(batch.tensors):
                self._step(learners[batch.node], batch, tally)
                due[batch.node] -= 1
            else:
                tally.refused.append(batch.node)
                self._inbox.give_up([batch.node])
                batch.answers.put(None)
            del batch  # or it would be held until the next has come
            self._progress.stepped()
        finished = [member for node, member in members.items() if not due[node]]
        self._back_end.end_round(finished, order.average)

    def model(self) -> Tensors:
        return self._back_end.model()

    def _step(self, learner: Learner, batch: Batch, tally: Tally) -> None:
        started = time.perf_counter()
        for name, weight in self._lent.items():
            weight.copy_(batch.tensors[name])
        activations = batch.tensors["activations"].to(learner.device).requires_grad_()
        labels = batch.tensors["labels"].to(learner.device, torch.int64)
        loss = self._loss(learner.forward(activations), labels)
        torch.autograd.backward(loss)
        gradients = {"gradients": gradient_of(activations)}
        if self._crossing.drops_dead_gradients:
            behind_relu = torch.ops.aten.threshold_backward
            gradients["gradients"] = behind_relu(activations.grad, activations.detach(), 0)
        for name, parameter in self._lent_parameters.items():
            gradients[name], parameter.grad = gradient_of(parameter), None
        now = time.perf_counter()
        header = Gradients(held_seconds=now - batch.arrived, compute_seconds=now - started)
        batch.answers.put((header, gradients))  # it is encoded and travels during the step
        learner.optimizer.step()
        tally.add(loss, len(labels), started)

    def _batches(self, serial: int, due: dict[str, int]) -> Iterator[Batch]:
        """In seeded turns, while others' wait. With a deadline, nobody waits for a straggler."""
        each = [[node] * steps for node, steps in due.items()]
        if self._experiment.parts.training is Training.FRONT_IN_TURN:
            turns = list(chain(*each))
        elif not self._experiment.liveness.deadline:
            turns = [node for node in chain(*zip_longest(*each)) if node]
        else:
            self._usher.begin(serial, None)
            yield from iter(lambda: self._inbox.take_first(filter(due.get, due)), None)
            return
        self._usher.begin(serial, turns)
        yield from filter(None, (self._batch_from(node, serial) for node in turns))

    def _batch_from(self, node: str, serial: int) -> Batch | None:
        if not (batch := self._inbox.take(node)):
            self._usher.release(serial, node, for_good=True)
        return batch

    def _train(self, call: Served) -> Iterator[bytes]:
        answers: Answers = SimpleQueue()
        call.when_ended(lambda: answers.put(None))
        serial = 0
        try:
            while True:
                if self._is_crowded:
                    serial = call.receive(Activations)[0].serial
                    self._usher.ask(serial, call.other, lambda: answers.put((Gradients(), {})))
                    yield from self._next_answer(call, answers)
                serial = self._accept(call, answers)
                yield from self._next_answer(call, answers)
                self._usher.release(serial, call.other)
        finally:  # a node has one call a round: if that breaks, the steps so far stand
            self._inbox.give_up([call.other], serial)
            self._usher.release(serial, call.other, for_good=True)

    def _accept(self, call: Served, answers: Answers) -> int:
        header, tensors = self._crossing.up.receive(call, Activations, self._expected)
        labels = tensors["labels"].numpy()
        if not 0 <= labels.min() <= labels.max() < self._classes:
            raise MalformedError("a label names no class")
        batch = Batch(call.other, tensors, time.perf_counter(), answers)
        if not (header.serial and self._inbox.put(header.serial, call.other, batch)):
            raise LinkError(f"a batch of {call.other} came after its round")
        return header.serial

    def _expected(self, header: Activations) -> Layout:
        if not 0 < header.rows <= self._experiment.train.batch_size:
            raise MalformedError(f"a batch cannot have {header.rows} rows")
        return self._crossing.batch_layout(header.rows)

    def _next_answer(self, call: Served, answers: Answers) -> Iterator[bytes]:
        if not (answer := answers.get()):
            raise LinkError(f"{call.other} is out of this round")
        header, gradients = answer
        return call.frames_of(header, self._crossing.down.encode(gradients))
