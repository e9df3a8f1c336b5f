from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradwire_core import catalog
from gradwire_core.data.partition import deal
from gradwire_core.data.split import split
from gradwire_core.data.table import Origins
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings

class_sizes = st.lists(st.integers(1, 60), min_size=2, max_size=10)
BY_CLASS = [name for name in catalog.PARTITIONS if name not in ("file", "column")]


def labels_of(sizes):
    return np.random.default_rng(0).permutation(np.repeat(range(len(sizes)), sizes))


def shards_of(sizes, partition, nodes, seed=0, benign=0, **settings):
    labels = labels_of(sizes)
    dataset = SimpleNamespace(
        labels=labels, train=np.arange(len(labels)), benign=benign, groups=None
    )
    return deal(dataset, DataSettings(partition=partition, **settings), nodes, seed)


def counts_of(sizes, *arguments, **settings):
    """Rows by node and class."""
    labels, shards = labels_of(sizes), shards_of(sizes, *arguments, **settings)
    return np.array([np.bincount(labels[shard], minlength=len(sizes)) for shard in shards])


@given(class_sizes, st.floats(0.01, 0.5), st.floats(0.01, 0.5))
def test_a_split_is_stratified_and_trains_on_every_class(sizes, test, validation):
    sizes = [*sizes, 20]
    labels = labels_of(sizes)
    parts = split(labels, Origins(), DataSettings(test=test, validation=validation), 0)
    assert sorted(np.concatenate(parts)) == list(range(len(labels)))
    assert all(len(part) for part in parts)
    assert set(labels[parts.train]) == set(labels)
    tested = np.bincount(labels[parts.test], minlength=len(sizes))
    assert np.abs(tested - test * np.array(sizes)).max() <= 1


def test_the_second_papers_split_is_exact():
    parts = split(
        labels_of([832, 168]), Origins(), DataSettings(test=0.15, validation=0.15 / 0.85), 0
    )
    assert list(map(len, parts)) == [700, 150, 150]


def test_a_sample_keeps_every_class(flows, load):
    flows.loc[flows.index[flows["Label"] == "Störung"][0], "Label"] = "Worm"
    description = load(flows, sample=0.1).description
    assert description.class_counts == {"Normal": 12, "Scan": 5, "Störung": 3, "Worm": 1}
    assert description.dropped_rows == {"outside data.sample": 179}


def test_oversampling_repeats_training_rows_only(flows, load):
    plain, balanced = load(flows), load(flows, oversample=True)
    assert set(balanced.train) == set(plain.train)
    assert set(np.bincount(balanced.labels[balanced.train])) == {
        sum(plain.labels[plain.train] == 0)
    }
    np.testing.assert_array_equal(balanced.test, plain.test)
    np.testing.assert_array_equal(balanced.features, plain.features)
    dealt = np.concatenate(deal(balanced, DataSettings(), 3, 0))
    np.testing.assert_array_equal(np.sort(dealt), balanced.train)


@pytest.mark.parametrize("partition", BY_CLASS)
@given(class_sizes, st.data())
def test_every_row_is_dealt_once_and_every_node_gets_some(partition, sizes, data):
    nodes = data.draw(st.integers(1, sum(sizes)))
    shards = shards_of(sizes, partition, nodes, alpha=data.draw(st.floats(1e-4, 100)))
    assert len(shards) == nodes
    assert sorted(np.concatenate(shards)) == list(range(sum(sizes)))
    assert all(len(shard) and list(shard) == sorted(shard) for shard in shards)


@pytest.mark.parametrize("partition", BY_CLASS)
def test_the_seed_decides_the_shards(partition):
    first, again, other = (shards_of([90, 90, 90], partition, 8, seed)[0] for seed in (1, 1, 2))
    assert list(first) == list(again) != list(other)


@given(class_sizes, st.integers(1, 2))
def test_iid_shards_are_equal_in_size_and_mix(sizes, factor):
    counts = counts_of([*sizes, 10], "iid", 4 * factor)
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


@pytest.mark.parametrize("alpha", [0.3, 5])
def test_dirichlet_shares_have_the_variance_of_their_distribution(alpha):
    shares = counts_of([400] * 500, "dirichlet", 8, alpha=alpha) / 400
    assert shares.var() == pytest.approx((1 / 8) * (7 / 8) / (8 * alpha + 1), rel=0.1)


def test_skewed_gives_each_node_one_attack_and_its_share_of_benign_rows():
    sizes = [60, 10, 20, 30]
    assert counts_of(sizes, "skewed", 3).tolist() == [
        [20, 10, 0, 0],
        [20, 0, 20, 0],
        [20, 0, 0, 30],
    ]
    assert counts_of(sizes, "skewed", 2).tolist() == [[30, 10, 0, 30], [30, 0, 20, 0]]
    assert counts_of(sizes, "skewed", 4)[[0, 3]].tolist() == [[15, 5, 0, 0]] * 2


@given(class_sizes, st.data())
def test_single_class_mixes_classes_only_when_nodes_are_too_few(sizes, data):
    nodes = data.draw(st.integers(1, sum(sizes)))
    holds = counts_of(sizes, "single-class", nodes) > 0
    assert holds.sum() == max(nodes, len(sizes))
    assert np.ptp(holds.sum(axis=1)) <= 1


def test_impossible_partitions_are_refused():
    with pytest.raises(InputError, match="6 nodes cannot share 5 training rows"):
        shards_of([2, 3], "iid", 6)
    with pytest.raises(InputError, match=r"data\.benign"):
        shards_of([2, 3], "skewed", 2, benign=None)
