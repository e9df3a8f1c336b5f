"""What the life of a participant asks of its role, and what it gives it."""

from dataclasses import dataclass
from typing import Protocol

from gradwire_core.data.dataset import Part
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import node_index, node_name
from gradwire_core.learning.conduct import Conduct
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.local import Backward, LocalTraining, Tally
from gradwire_core.learning.loss import Objective
from gradwire_core.models.network import Network
from gradwire_core.tensors import Tensors
from gradwire_core.wire.endpoint import Endpoint
from gradwire_proto.control_pb2 import Round


@dataclass(frozen=True)
class Assignment:
    name: str
    experiment: Experiment
    network: Network  # already holds the initial weights of this participant's layers
    endpoint: Endpoint  # on the training plane
    parts: dict[str, Part]  # a node's "train" rows; with its own file, "validation" and "test" too
    loss: Objective
    benign: int | None
    noise_multiplier: float  # of DP-SGD

    @property
    def node_names(self) -> list[str]:
        return [node_name(index) for index in range(self.experiment.node_count)]

    def local_training(self, progress: "Progress") -> LocalTraining:
        network, experiment = self.network, self.experiment
        learner = Learner(network.front, experiment, experiment.device.nodes, runs=network.near)
        shard, node = self.parts["train"], node_index(self.name)
        conduct = Conduct(experiment, node, learner, network.classes, self.benign)
        backward = backward_for(learner, shard, experiment, self.noise_multiplier)
        return LocalTraining(
            learner, shard, experiment, node, conduct, backward, progress.trained_a_step
        )


def backward_for(
    learner: Learner, shard: Part, experiment: Experiment, noise_multiplier: float
) -> Backward:
    if not experiment.is_private:
        return Backward(learner, shard)
    from gradwire_core.privacy.dpsgd import PrivateBackward  # Opacus is an extra

    return PrivateBackward(learner, shard, experiment, noise_multiplier)


class Progress(Protocol):
    """How a role tells where it is in a round."""

    def stepped(self) -> None:
        """A server has done a piece of its work."""

    def trained_a_step(self, rest_seconds: float) -> None:
        """Raises LinkError if the round has closed."""

    def trained(self) -> None:
        """A peer has only its exchanges left."""


class Role(Protocol):
    saved: tuple[str, ...]  # the attributes that a checkpoint must hold

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        """Get ready, and start listening if others will call."""

    def play(self, order: Round, tally: Tally) -> None:
        """Do this participant's part of a round. A LinkError means that it could not."""

    def model(self) -> Tensors:
        """The layers that it holds, for the coordinator to score."""
