"""What happens in each round. It follows from the settings and the seed alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from gradwire_core import catalog
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import Agreement
from gradwire_core.learning.exchanges import MIXINGS, Exchange, GossipDraws, Neighbours
from gradwire_core.seeds import random_stream


@dataclass(frozen=True)
class RoundPlan:
    number: int
    active: list[int]  # ascending
    rotation: list[int]  # the same nodes, in the order in which the back end serves them
    refreshed: set[int]  # those that have not yet seen the latest average
    averages: bool
    neighbours: Neighbours
    exchanges: list[Exchange]


def plan_rounds(experiment: Experiment) -> Iterator[RoundPlan]:
    nodes = range(experiment.node_count)
    agreement = experiment.parts.agreement
    gossip = GossipDraws(experiment)
    behind = set(nodes)
    for number in range(1, experiment.rounds + 1):
        shuffled = random_stream(experiment.seed, "dropout", number).permutation(nodes).tolist()
        rotation = shuffled[experiment.nodes_out :]
        active = sorted(rotation)
        averages = number % experiment.aggregation.every == 0 or number == experiment.rounds
        neighbours = _live_neighbours(experiment, number, active)
        exchanges = []
        if agreement is Agreement.MIXING and averages:
            exchanges = [MIXINGS[experiment.aggregation.mixing](neighbours)]
        if agreement is Agreement.GOSSIP and experiment.gossip.clock == "rounds":
            exchanges = gossip.draw(neighbours, number)
        refreshed = behind.intersection(active)
        behind = set(nodes) if averages else behind - refreshed
        yield RoundPlan(number, active, rotation, refreshed, averages, neighbours, exchanges)


def _live_neighbours(experiment: Experiment, number: int, active: list[int]) -> Neighbours:
    if not experiment.parts.has_graph:
        return {}
    graph = catalog.load(catalog.TOPOLOGIES, experiment.topology.kind)(experiment, number)
    live = set(active)
    return {node: sorted(live.intersection(graph[node])) for node in active}
