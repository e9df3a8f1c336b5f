"""The traffic to expect, before any training."""

from collections.abc import Sequence

from gradwire_core import catalog
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import Agreement
from gradwire_core.learning.gossip import GossipModel
from gradwire_core.learning.schedule import RoundPlan, plan_rounds
from gradwire_core.models.network import Network
from gradwire_core.node.split import batch_layout
from gradwire_core.tensors import Layout, layout_of, size_in_bytes


def expected_payload(experiment: Experiment, network: Network, rows: Sequence[int]) -> int:
    """Exact, unless the run stops early or gossips on the free clock."""
    per_model = size_in_bytes(_shared_layout(experiment, network))
    per_row = 0
    if experiment.parts.is_split:
        smashed = network.smashed_row()
        per_row = size_in_bytes(batch_layout(smashed, 1) | {"gradients": smashed})
    return sum(
        per_model * _models_sent(experiment, plan)
        + per_row * experiment.train.local_epochs * sum(rows[node] for node in plan.active)
        for plan in plan_rounds(experiment)
    )


def _shared_layout(experiment: Experiment, network: Network) -> Layout:
    match experiment.parts.agreement:
        case Agreement.SERVER:
            algorithm = catalog.load(catalog.ALGORITHMS, experiment.aggregation.algorithm)
            return dict(algorithm.layout(network.front, experiment))
        case Agreement.GOSSIP:
            return GossipModel(network.front.state_dict(), experiment.gossip).layout()
        case _:
            return layout_of(network.front.state_dict())


def _models_sent(experiment: Experiment, plan: RoundPlan) -> int:
    match experiment.parts.agreement:
        case Agreement.SERVER:
            return len(plan.refreshed) + len(plan.active) * plan.averages
        case Agreement.GOSSIP if experiment.gossip.clock == "free":
            return experiment.gossip.exchanges * sum(map(bool, plan.neighbours.values()))
        case _:
            return sum(len(part.receive) for parts in plan.exchanges for part in parts.values())
