"""A node that trains, and agrees with the others through the aggregation server or not at all."""

from gradwire_client.federation import Federation
from gradwire_core.frameworks import Agreement
from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment
from gradwire_core.node.split import Trainer
from gradwire_core.tensors import Tensors
from gradwire_proto.control_pb2 import Round


class Client:
    def __init__(self, assignment: Assignment) -> None:
        self._trainer = Trainer(assignment)
        self._training = self._trainer.local
        federates = assignment.experiment.parts.agreement is Agreement.SERVER
        self._federation = Federation(assignment, self._training) if federates else None

    def play(self, order: Round) -> Tally:
        self._training.begin_round(order.number)
        if self._federation and order.refresh:
            self._federation.download()
        self._trainer.train_round(order.number)
        if self._federation and order.average:
            self._federation.upload(order.number)
        return self._training.tally

    def model(self) -> Tensors:
        return self._training.learner.state()
