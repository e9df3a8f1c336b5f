"""The traffic to expect, before any training."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache, partial

from gradwire_core import catalog
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import Agreement
from gradwire_core.learning.fedavg import Algorithm, Update, algorithm_of
from gradwire_core.learning.gossip import GossipModel
from gradwire_core.learning.schedule import RoundPlan, plan_rounds
from gradwire_core.models.network import Network
from gradwire_core.node.split import batch_layout
from gradwire_core.plugins import Plugin
from gradwire_core.tensors import Layout, Spec, layout_of
from gradwire_core.wire.codecs import Coder, coders_of, encoded_size
from gradwire_proto.training_pb2 import Activations, Gradients, Weights


def expected_payload(experiment: Experiment, network: Network, rows: Sequence[int]) -> int:
    """Exact, unless the run stops early, has faults or a free clock, or a codec's size varies."""
    coders = coders_of(experiment)
    with catalog.blamed(experiment.compression.weights):
        per_model = encoded_size(coders.get(Weights), _shared_layout(experiment, network))
    per_epoch = [0] * len(rows)
    if experiment.parts.is_split:
        per_batch = cache(partial(_batch_bytes, experiment, coders, network.smashed_row()))
        size = experiment.train.batch_size
        for node, (full, rest) in enumerate(divmod(count, size) for count in rows):
            per_epoch[node] = (full and full * per_batch(size)) + (rest and per_batch(rest))
    return sum(
        per_model * _models_sent(experiment, plan)
        + experiment.train.local_epochs * sum(per_epoch[node] for node in plan.active)
        for plan in plan_rounds(experiment)
    )


def _batch_bytes(experiment: Experiment, coders: dict[type, Coder], row: Spec, rows: int) -> int:
    sent = batch_layout(row, rows)
    with catalog.blamed(experiment.compression.activations):
        up = encoded_size(coders.get(Activations), sent)
    with catalog.blamed(experiment.compression.gradients):
        return up + encoded_size(coders.get(Gradients), {"gradients": sent["activations"]})


def _shared_layout(experiment: Experiment, network: Network) -> Layout:
    match experiment.parts.agreement:
        case Agreement.SERVER:
            with catalog.blamed(experiment.aggregation.algorithm):
                return _tried(algorithm_of(experiment), network, experiment)
        case Agreement.GOSSIP:
            return GossipModel(network.front.state_dict(), experiment.gossip).layout()
        case _:
            return layout_of(network.front.state_dict())


def _tried(algorithm: Algorithm, network: Network, experiment: Experiment) -> Layout:
    """A user's rule that cannot work is better found now than in the first round."""
    layout = algorithm.layout(network.front, experiment)
    if Plugin.named_by(experiment.aggregation.algorithm):
        server = algorithm.server(deepcopy(network.front), experiment)
        nodes = range(experiment.node_count - experiment.nodes_out)
        server.aggregate([Update(dict(server.broadcast()), 1, node) for node in nodes])
        if layout_of(server.broadcast()) != layout:
            raise ValueError("it must keep the shape of every tensor")
    return layout


def _models_sent(experiment: Experiment, plan: RoundPlan) -> int:
    match experiment.parts.agreement:
        case Agreement.SERVER:
            return len(plan.refreshed) + len(plan.active) * plan.averages
        case Agreement.GOSSIP if experiment.gossip.clock == "free":
            return experiment.gossip.exchanges * sum(map(bool, plan.neighbours.values()))
        case _:
            return sum(len(part.receive) for parts in plan.exchanges for part in parts.values())
