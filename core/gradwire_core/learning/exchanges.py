"""Which peer sends its model to which, in each exchange of a round."""

from dataclasses import dataclass, field

from gradwire_core.experiment import Experiment
from gradwire_core.learning.tokens import TokenAccount
from gradwire_core.seeds import random_stream

Neighbours = dict[int, list[int]]  # of the nodes that are in, among the nodes that are in


@dataclass
class Part:
    """One node's part in one exchange."""

    send_before: list[int] = field(default_factory=list)
    receive: list[int] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)  # of `receive`, when mixing
    send_after: list[int] = field(default_factory=list)


Exchange = dict[int, Part]


def simultaneous_mixing(neighbours: Neighbours) -> Exchange:
    """Metropolis-Hastings weights: symmetric, so the mean of the models is preserved."""
    return {
        node: Part(
            send_before=near,
            receive=near,
            weights=[1 / (1 + max(len(near), len(neighbours[other]))) for other in near],
        )
        for node, near in neighbours.items()
    }


def sequential_mixing(neighbours: Neighbours) -> Exchange:
    """Nodes average in order: each hears the earlier ones' new models and the later ones' old."""
    return {
        node: Part(
            send_before=[other for other in near if other < node],
            receive=near,
            weights=[1 / (1 + len(near))] * len(near),
            send_after=[other for other in near if other > node],
        )
        for node, near in neighbours.items()
    }


MIXINGS = {"simultaneous": simultaneous_mixing, "sequential": sequential_mixing}


class GossipDraws:
    """The rounds clock. Who sends never depends on a model, so the seed decides it beforehand."""

    saved = ("_accounts", "_owed")

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._accounts = [TokenAccount(experiment.gossip) for _ in range(experiment.nodes)]
        self._owed = [0] * experiment.nodes  # sends paid for on receipt, due in the next exchange

    def draw(self, neighbours: Neighbours, round_number: int) -> list[Exchange]:
        self._stream = random_stream(self._experiment.seed, "gossip", round_number)
        pairs = self._by_tokens if self._experiment.gossip.tokens else self._one_for_each
        connected = {node: near for node, near in neighbours.items() if near}
        exchanges = []
        for _ in range(self._experiment.gossip.exchanges):
            exchange = {node: Part() for node in neighbours}
            for sender, receiver in pairs(connected):
                exchange[sender].send_before.append(receiver)
                exchange[receiver].receive.append(sender)
            exchanges.append(exchange)
        return exchanges

    def _one_for_each(self, neighbours: Neighbours) -> list[tuple[int, int]]:
        return [(self._any_of(near), node) for node, near in neighbours.items()]

    def _by_tokens(self, neighbours: Neighbours) -> list[tuple[int, int]]:
        pairs = []
        for node, near in neighbours.items():
            sends = self._owed[node] + self._accounts[node].sends_on_period(self._stream)
            self._owed[node] = 0
            pairs += [(node, self._any_of(near)) for _ in range(sends)]
        for _, receiver in pairs:
            self._owed[receiver] += self._accounts[receiver].sends_on_receipt(self._stream)
        return pairs

    def _any_of(self, nodes: list[int]) -> int:
        return nodes[self._stream.integers(len(nodes))]
