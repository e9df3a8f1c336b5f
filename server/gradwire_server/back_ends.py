"""The layers behind the cut: one set for all nodes, or one for each."""

from collections.abc import Sequence
from copy import deepcopy

from torch import nn

from gradwire_core.experiment import Experiment
from gradwire_core.learning import robust
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.learner import Learner
from gradwire_core.models.network import Network
from gradwire_core.tensors import Tensors
from gradwire_proto.control_pb2 import Member


class SharedBackEnd:
    """Steps on every node's every batch."""

    saved = ("_learner",)

    def __init__(self, network: Network, experiment: Experiment) -> None:
        self._learner = _learner(network.lent, network.back, experiment)

    def learner_for(self, member: Member) -> Learner:
        return self._learner

    def end_round(self, members: Sequence[Member], average: bool) -> None:
        pass

    def model(self) -> Tensors:
        return self._learner.state()


class BackEndPerNode:
    """SplitFed's first variant (Thapa et al., 2022): averaged whenever the front ends are."""

    saved = ("_learners", "_average")

    def __init__(self, network: Network, experiment: Experiment) -> None:
        self._learners = [
            _learner(network.lent, deepcopy(network.back), experiment)
            for _ in range(experiment.node_count)
        ]
        self._average: Tensors = network.back.state_dict()
        self._latest_mean, self._experiment = self._average, experiment

    def learner_for(self, member: Member) -> Learner:
        learner = self._learners[member.node]
        if member.refresh:
            learner.adopt(self._average)
        return learner

    def end_round(self, members: Sequence[Member], average: bool) -> None:
        """`members` are those that saw their batches through."""
        if len(members) < self._experiment.fewest_updates:
            return
        members = sorted(members, key=lambda member: member.node)
        models = [self._learners[member.node].state() for member in members]
        if self._experiment.rule:
            self._latest_mean = robust.combine(models, self._average, self._experiment)
        else:
            self._latest_mean = weighted_mean(models, [member.rows for member in members])
        if average:
            self._average = self._latest_mean

    def model(self) -> Tensors:
        return self._latest_mean


def _learner(lent: nn.Sequential, own: nn.Sequential, experiment: Experiment) -> Learner:
    return Learner(own, experiment, experiment.device.backend, runs=nn.Sequential(*lent, *own))
