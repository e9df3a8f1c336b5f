"""What happens in each round. It follows from the settings, the seed, and who has been lost."""

from collections.abc import Collection, Iterable, Iterator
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
    victims: list[int]  # those of them that `dropout.mode` will strike
    refreshed: set[int]  # those that have not yet seen the latest average
    averages: bool
    neighbours: Neighbours
    exchanges: list[Exchange]


class Planner:
    saved = ("_is_behind", "_gossip")

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._nodes = range(experiment.node_count)
        self._is_behind = [True for _ in self._nodes]
        self._gossip = GossipDraws(experiment)

    def plan(
        self, number: int, absent: Collection[int] = (), can_average: bool = True
    ) -> RoundPlan:
        experiment, agreement = self._experiment, self._experiment.parts.agreement
        rotation, victims = self._draw(number, absent)
        active = sorted(rotation)
        is_due = number % experiment.aggregation.every == 0 or number == experiment.rounds
        averages = is_due and can_average
        neighbours = self._live_neighbours(number, active, absent)
        exchanges = []
        if agreement is Agreement.MIXING and averages:
            exchanges = [MIXINGS[experiment.aggregation.mixing](neighbours)]
        if agreement is Agreement.GOSSIP and experiment.gossip.clock == "rounds":
            exchanges = self._gossip.draw(neighbours, number)
        refreshed = {node for node in active if can_average and self._is_behind[node]}
        return RoundPlan(
            number, active, rotation, victims, refreshed, averages, neighbours, exchanges
        )

    def settle(self, averaged: bool, refreshed: Iterable[int], lost: Iterable[int] = ()) -> None:
        """Take note of what became of a plan."""
        for node in refreshed:
            self._is_behind[node] = False
        for node in self._nodes if averaged else lost:
            self._is_behind[node] = True

    def _draw(self, number: int, absent: Collection[int]) -> tuple[list[int], list[int]]:
        """Who is in, and which of them will be struck."""
        experiment = self._experiment
        shuffled = random_stream(experiment.seed, "dropout", number).permutation(self._nodes)
        drawn, others = (
            [node for node in part.tolist() if node not in absent]
            for part in (shuffled[: experiment.nodes_out], shuffled[experiment.nodes_out :])
        )
        spared = max(0, experiment.quorum - len(others))  # rather than wait for the lost
        others, drawn = drawn[:spared] + others, drawn[spared:]
        return (others, []) if experiment.dropout.mode == "skip" else (drawn + others, drawn)

    def _live_neighbours(
        self, number: int, active: list[int], absent: Collection[int]
    ) -> Neighbours:
        experiment = self._experiment
        if not experiment.parts.has_graph:
            return {}
        graph = catalog.load(catalog.TOPOLOGIES, experiment.topology.kind)(experiment, number)
        if experiment.topology.kind == "ring":
            for gap in absent:
                if len(ends := list(graph[gap])) == 2:
                    graph.add_edge(*ends)
                graph.remove_node(gap)
        live = set(active)
        return {node: sorted(live.intersection(graph[node])) for node in active}


def plan_rounds(experiment: Experiment) -> Iterator[RoundPlan]:
    """Those of a run in which nobody is lost."""
    planner = Planner(experiment)
    for number in range(1, experiment.rounds + 1):
        yield (plan := planner.plan(number))
        planner.settle(plan.averages, plan.refreshed)
