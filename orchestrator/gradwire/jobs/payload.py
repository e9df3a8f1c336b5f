"""The traffic to expect: how large each message is, and how many there will be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import Agreement
from gradwire_core.learning.fedavg import algorithm_of
from gradwire_core.learning.gossip import GossipModel
from gradwire_core.learning.schedule import RoundPlan, plan_rounds
from gradwire_core.models.network import Network
from gradwire_core.node.crossing import Crossing
from gradwire_core.tensors import layout_of
from gradwire_core.wire.codecs.coder import Coder
from gradwire_core.wire.differences import ModelCoders


class Sizes:
    """In payload bytes. For `lossless`, at their largest."""

    def __init__(self, experiment: Experiment, network: Network) -> None:
        self.download = self.upload = self.push = 0
        self.crossing = Crossing(experiment, network) if experiment.parts.is_split else None
        self.batch = cache(self._batch)
        self._train, codecs = experiment.train, experiment.compression
        if experiment.parts.agreement is Agreement.SERVER:
            layout = algorithm_of(experiment).layout(network.front, experiment)
            coders = ModelCoders(codecs, layout)
            self.download, self.upload = coders.down.size(layout), coders.up.size(layout)
        elif experiment.parts.has_graph:
            model = network.front.state_dict()
            layout = sent = layout_of(model)
            if experiment.parts.agreement is Agreement.GOSSIP:
                sent = GossipModel(model, experiment).layout()
            self.push = Coder.of_model(codecs.weights, codecs, layout).size(sent)

    def batches(self, rows: int) -> tuple[int, int]:
        """To the back end and from it, in one round of a node with so many rows."""
        full, rest = divmod(rows, self._train.batch_size)
        up, down = self.batch(full and self._train.batch_size)
        last_up, last_down = self.batch(rest)
        epochs = self._train.local_epochs
        return epochs * (full * up + last_up), epochs * (full * down + last_down)

    def _batch(self, rows: int) -> tuple[int, int]:
        if not (rows and (crossing := self.crossing)):
            return 0, 0
        up, down = crossing.batch_layout(rows), crossing.answer_layout(rows)
        return crossing.up.size(up), crossing.down.size(down)


@dataclass
class Census:
    """Of a whole run in which nobody is lost."""

    rounds_in: list[int]  # for each node
    downloads: int = 0
    uploads: int = 0
    pushes: int = 0

    @classmethod
    def of(cls, experiment: Experiment) -> "Census":
        census = cls([0] * experiment.node_count)
        for plan in plan_rounds(experiment):
            for node in plan.active:
                census.rounds_in[node] += 1
            census.downloads += len(plan.refreshed)
            census.uploads += len(plan.active) * plan.averages
            census.pushes += _pushes(experiment, plan)
        return census

    def payload(self, sizes: Sizes, rows: Sequence[int]) -> int:
        """Exact, but for an early stop, faults, a free clock, or a codec whose size varies."""
        models = self.downloads * sizes.download + self.uploads * sizes.upload
        batches = zip(self.rounds_in, map(sizes.batches, rows), strict=True)
        return models + self.pushes * sizes.push + sum(times * sum(both) for times, both in batches)


def _pushes(experiment: Experiment, plan: RoundPlan) -> int:
    if experiment.parts.agreement is Agreement.GOSSIP and experiment.gossip.clock == "free":
        return experiment.gossip.exchanges * sum(map(bool, plan.neighbours.values()))
    return sum(len(part.receive) for parts in plan.exchanges for part in parts.values())
