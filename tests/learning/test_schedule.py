from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.learning.schedule import plan_rounds


def plans(framework="gossip", **settings):
    return list(plan_rounds(Experiment(framework=framework, **settings)))


def graphs(nodes, rounds=1, seed=0, **topology):
    drawn = plans(nodes=nodes, rounds=rounds, seed=seed, dropout={"rate": 0}, topology=topology)
    return [nx.Graph(plan.neighbours) for plan in drawn]


def edges(graph):
    return sorted(map(sorted, graph.edges))


@pytest.mark.parametrize(
    ("nodes", "rate", "out"),
    [(8, 0.25, 2), (3, 0.25, 0), (7, 0.5, 3), (100, 0.29, 29), (2, 0.99, 1)],
)
def test_the_floor_of_the_rate_is_out(nodes, rate, out):
    assert {len(plan.active) for plan in plans(nodes=nodes, dropout={"rate": rate})} == {
        nodes - out
    }


def test_dropout_is_fair_and_depends_only_on_the_seed():
    active = [plan.active for plan in plans("federated", rounds=400)]
    assert active == [plan.active for plan in plans("split", rounds=400)]
    assert active != [plan.active for plan in plans("federated", rounds=400, seed=1)]
    assert all(270 < times < 330 for times in Counter(np.ravel(active)).values())


def test_a_node_catches_up_once_with_each_average():
    version, held = 0, {}
    for plan in plans("splitfed", rounds=23, aggregation={"every": 5}):
        assert plan.refreshed == {node for node in plan.active if held.get(node) != version}
        assert plan.averages == (plan.number in (5, 10, 15, 20, 23))
        held |= dict.fromkeys(plan.active, version)
        version += plan.averages


@pytest.mark.parametrize(
    ("topology", "expected"),
    [
        ({"kind": "ring"}, [[0, 1], [0, 3], [1, 2], [2, 3]]),
        ({"kind": "star"}, [[0, 1], [0, 2], [0, 3]]),
        ({"kind": "complete"}, [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]),
        ({"kind": "edges", "edges": [[2, 0], [2, 1], [3, 1]]}, [[0, 2], [1, 2], [1, 3]]),
    ],
)
def test_fixed_graphs(topology, expected):
    assert edges(graphs(4, **topology)[0]) == expected


@given(st.integers(3, 24), st.integers(2, 23), st.integers(0, 99))
def test_a_random_graph_is_connected_and_of_the_chosen_degree(nodes, degree, seed):
    degree = min(degree, nodes - 1)
    assume(nodes * degree % 2 == 0)
    [graph] = graphs(nodes, seed=seed, kind="random", degree=degree)
    assert nx.is_connected(graph)
    assert dict(graph.degree) == dict.fromkeys(range(nodes), degree)


def test_only_the_dynamic_graph_is_redrawn():
    for kind, distinct in [("random", 1), ("small-world", 1), ("dynamic", 5)]:
        assert len({str(edges(graph)) for graph in graphs(16, 5, kind=kind)}) == distinct


def test_a_small_world_is_a_lattice_with_short_cuts():
    [lattice], [world] = (graphs(60, kind="small-world", rewire=p) for p in (0, 0.2))
    assert sorted(lattice[0]) == [1, 2, 58, 59]
    assert len(world.edges) == len(lattice.edges)
    assert nx.diameter(world) < nx.diameter(lattice)


@pytest.mark.parametrize("kind", ["ring", "star", "complete", "random", "dynamic", "small-world"])
@pytest.mark.parametrize("nodes", [1, 2, 3, 4, 5, 6])
def test_every_graph_exists_for_few_nodes(kind, nodes):
    [graph] = graphs(nodes, kind=kind)
    assert nx.is_connected(graph)
    assert (len(graph), nx.number_of_selfloops(graph)) == (nodes, 0)


@pytest.mark.parametrize(
    ("topology", "message"),
    [
        ({"kind": "random", "degree": 3}, "5 nodes cannot have 3 neighbours"),
        ({"kind": "random", "degree": 5}, "from 2 to 4"),
        ({"kind": "dynamic", "degree": 1}, "from 2 to 4"),
        ({"kind": "small-world", "degree": 3}, "even degree"),
        ({"kind": "edges", "edges": [[0, 5]]}, "between 0 and 4"),
        ({"kind": "edges", "edges": [[0, 1], [2, 3], [3, 4]]}, "node 0 to node 2"),
    ],
)
def test_an_impossible_graph_is_refused(topology, message):
    with pytest.raises(InputError, match=message):
        graphs(5, **topology)


@given(st.sampled_from(["ring", "star", "dynamic", "small-world"]), st.integers(0, 99))
def test_symmetric_mixing_preserves_the_mean(kind, seed):
    for plan in plans("decentralized-splitfed", seed=seed, rounds=3, topology={"kind": kind}):
        matrix = np.eye(8)
        for node, part in plan.exchanges[0].items():
            matrix[node, part.receive] = part.weights
            matrix[node, node] -= sum(part.weights)
        models = np.random.default_rng(seed).normal(size=8)
        assert (matrix >= 0).all()
        assert (matrix @ models).mean() == pytest.approx(models.mean())


def test_tokens_start_silent_and_never_outspend_one_message_a_period():
    drawn = plans(rounds=200, dropout={"rate": 0}, gossip={"tokens": True, "exchanges": 1})
    sent = np.array([[len(p.send_before) for p in plan.exchanges[0].values()] for plan in drawn])
    assert not sent[:10].any()
    assert (sent.cumsum(0) <= np.arange(1, 201)[:, None]).all()
    assert sent.sum(0).min() >= 200 - 20 - 4  # all but a full account and the sends still owed
