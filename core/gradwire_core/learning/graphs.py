"""Who may talk to whom. Each function gives the graph of one round."""

import networkx as nx

from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.seeds import derive_seed

DEFAULT_DEGREE = 4


def ring(experiment: Experiment, round_number: int) -> "nx.Graph[int]":
    return nx.cycle_graph(experiment.nodes) if experiment.nodes > 1 else nx.empty_graph(1)


def star(experiment: Experiment, round_number: int) -> "nx.Graph[int]":
    return nx.star_graph(experiment.nodes - 1)


def complete(experiment: Experiment, round_number: int) -> "nx.Graph[int]":
    return nx.complete_graph(experiment.nodes)


def random(experiment: Experiment, round_number: int) -> "nx.Graph[int]":
    return dynamic(experiment, 0)


def dynamic(experiment: Experiment, round_number: int) -> "nx.Graph[int]":
    nodes, degree = experiment.nodes, _degree(experiment)
    if nodes * degree % 2:
        raise InputError(
            f"topology.degree: {nodes} nodes cannot have {degree} neighbours each; make it even"
        )
    attempt = 0
    while True:
        seed = derive_seed(experiment.seed, "graph", round_number, attempt)
        if 2 * degree < nodes:
            graph = nx.random_regular_graph(degree, nodes, seed)
        else:  # pairing stubs at random rarely succeeds in a dense graph
            graph = nx.complement(nx.random_regular_graph(nodes - 1 - degree, nodes, seed))
        if nx.is_connected(graph):
            return graph
        attempt += 1


def small_world(experiment: Experiment, round_number: int) -> "nx.Graph[int]":
    nodes, degree = experiment.nodes, _degree(experiment)
    if degree == nodes - 1:
        return complete(experiment, round_number)
    if degree % 2:
        raise InputError(f"topology.degree: a small world needs an even degree, not {degree}")
    seed = derive_seed(experiment.seed, "graph")
    return nx.connected_watts_strogatz_graph(nodes, degree, experiment.topology.rewire, 10**4, seed)


def edges(experiment: Experiment, round_number: int) -> "nx.Graph[int]":
    graph: nx.Graph[int] = nx.empty_graph(experiment.nodes)
    for a, b in experiment.topology.edges:
        if a == b or a not in graph or b not in graph:
            raise InputError(
                f"topology.edges: [{a}, {b}] must join two different nodes "
                f"between 0 and {experiment.nodes - 1}"
            )
        graph.add_edge(a, b)
    if cut_off := set(graph) - nx.node_connected_component(graph, 0):
        raise InputError(
            f"topology.edges: no path leads from node 0 to node {min(cut_off)}; "
            "add an edge, as in topology.edges=[[0,1],[1,2]], or lower nodes"
        )
    return graph


def _degree(experiment: Experiment) -> int:
    most = experiment.nodes - 1
    degree = experiment.topology.degree or min(DEFAULT_DEGREE, most)
    if not min(2, most) <= degree <= most:
        raise InputError(
            f"topology.degree: a connected graph of {experiment.nodes} nodes needs a degree "
            f"from {min(2, most)} to {most}, not {degree}"
        )
    return degree
