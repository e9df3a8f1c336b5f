"""How the training rows are dealt to the nodes.

A partition names the owner of each row, so it can neither drop a row nor double one.
"""

from dataclasses import dataclass

import numpy as np

from gradwire_core import catalog
from gradwire_core.data.dataset import Dataset, Integers
from gradwire_core.data.split import group, shuffle_classes
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings
from gradwire_core.seeds import random_stream


@dataclass(frozen=True)
class Deck:
    """The training rows, sorted by class and shuffled within each."""

    labels: Integers
    groups: Integers | None  # each row's file or value, for the partitions that go by one
    benign: int | None
    nodes: int
    settings: DataSettings
    random: np.random.Generator


def deal(dataset: Dataset, settings: DataSettings, nodes: int, seed: int) -> list[Integers]:
    """Each node's rows, as sorted indices into `dataset.features`. No shard is empty."""
    if nodes > len(dataset.train):
        raise InputError(
            f"{nodes} nodes cannot share {len(dataset.train)} training rows: "
            "lower nodes, or use more rows"
        )
    if nodes == 1:
        return [np.sort(np.asarray(dataset.train))]
    random = random_stream(seed, "partition")
    rows = np.concatenate(shuffle_classes(dataset.train, dataset.labels, random))
    groups = None if dataset.groups is None else dataset.groups[rows]
    deck = Deck(dataset.labels[rows], groups, dataset.benign, nodes, settings, random)
    with catalog.blamed(settings.partition):
        owners = np.asarray(catalog.load(catalog.PARTITIONS, settings.partition)(deck))
        is_whole = owners.shape == rows.shape and owners.dtype.kind in "iu"
        if not (is_whole and 0 <= owners.min() <= owners.max() < nodes):
            raise ValueError(
                f"it must give each of the rows a node's number, from 0 to {nodes - 1}"
            )
    shards = group(rows, owners, nodes)
    for node in range(nodes):
        if not len(shards[node]):
            largest = np.argmax([len(shard) for shard in shards])
            shards[node], shards[largest] = shards[largest][:1], shards[largest][1:]
    return [np.sort(shard) for shard in shards]


def iid(deck: Deck) -> Integers:
    """Equal shards, each with the same mix of classes."""
    return np.arange(len(deck.labels)) % deck.nodes


def dirichlet(deck: Deck) -> Integers:
    """Each class is shared out in proportions drawn from a symmetric Dirichlet distribution."""
    owners = []
    for count in np.bincount(deck.labels):
        shares = deck.random.dirichlet(np.full(deck.nodes, deck.settings.alpha))
        ends = np.round(np.cumsum(shares[:-1]) * count)
        owners.append(np.searchsorted(ends, np.arange(count), side="right"))
    return np.concatenate(owners)


def skewed(deck: Deck) -> Integers:
    """One attack class for each node, and an equal share of the benign rows."""
    if deck.benign is None:
        raise InputError(
            "data.partition=skewed shares out the benign class, and this data has none: "
            "name it with data.benign, or use data.partition=single-class"
        )
    is_benign = deck.labels == deck.benign
    owners = np.empty_like(deck.labels)
    owners[~is_benign] = _deal_classes(deck.labels[~is_benign], deck.nodes)
    # From the last node down, because those are the ones that too few attacks leave empty.
    owners[is_benign] = ~np.arange(is_benign.sum()) % deck.nodes
    return owners


def single_class(deck: Deck) -> Integers:
    """One class for each node, the benign one being a class like any other."""
    return _deal_classes(deck.labels, deck.nodes)


def by_origin(deck: Deck) -> Integers:
    """One file for each node, or one value of a column."""
    assert deck.groups is not None
    present, owners = np.unique_inverse(deck.groups)
    if len(present) != deck.nodes:
        column = deck.settings.node_column
        raise InputError(
            f"data.partition={deck.settings.partition} makes a node of each "
            f"{f'value of {column!r}' if column else 'file'} that has training rows, and there are "
            f"{len(present)} for {deck.nodes} nodes: set nodes={len(present)}"
        )
    return owners


def _deal_classes(labels: Integers, nodes: int) -> Integers:
    """Deal classes round the nodes until each class has a node and each node a class."""
    counts = np.unique_counts(labels).counts
    # A class is passed over once it has as many nodes as rows.
    _, dealt = np.nonzero(counts > np.arange(nodes)[:, None])
    dealt = dealt[: max(nodes, len(counts))]
    holders = group(np.arange(len(dealt)) % nodes, dealt, len(counts))
    return np.concatenate([np.resize(*pair) for pair in zip(holders, counts, strict=True)])
