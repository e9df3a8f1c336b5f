"""A node that trains, and agrees with the others through the aggregation server or not at all."""

from gradwire_client.federation import Federation
from gradwire_core.frameworks import Agreement
from gradwire_core.learning.local import Tally
from gradwire_core.node.role import Assignment, Progress
from gradwire_core.node.split import Trainer
from gradwire_core.tensors import Tensors
from gradwire_proto.control_pb2 import Round


class Client:
    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        experiment = assignment.experiment
        self._trainer = Trainer(assignment, progress)
        self._learner = self._trainer.local.learner
        federates = experiment.parts.agreement is Agreement.SERVER
        self._federation = Federation(assignment, self._trainer.local) if federates else None
        starts_afresh = (
            federates and experiment.aggregation.every == 1 and experiment.resets_optimizer
        )
        self.saved: tuple[str, ...] = ("_federation", "_learner")
        if starts_afresh and not experiment.parts.is_split:  # the next download replaces it all
            self.saved = ("_federation",)

    def play(self, order: Round, tally: Tally) -> None:
        self._trainer.local.begin_round(order.number, tally)
        if self._federation and order.refresh:
            self._federation.download(tally)
        self._trainer.train_round(order.serial)
        if self._federation and order.average:
            self._federation.upload(order.serial, tally)

    def model(self) -> Tensors:
        return self._learner.state()
