"""Splits and partitions that follow where and when rows were captured."""

import numpy as np
import pandas as pd
import pytest

from gradwire_core.data.partition import deal
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings


@pytest.fixture
def saved(tmp_path):
    def save(name, frame):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def test_a_test_file_is_scored_whole_and_never_trained_on(flows, load, saved):
    test = pd.concat([flows[150:], flows[:5], flows[199:]], ignore_index=True)
    test.loc[:2, ["site", "Label"]] = ["Atlantis", "Worm"]
    dataset = load(flows[:150], test_path=saved("later.csv", test.iloc[:, ::-1]), oversample=True)
    assert list(np.array(dataset.classes)[dataset.labels[dataset.test]]) == list(test["Label"])
    assert dataset.description.dropped_rows == {"also in the test file": 5}
    assert {*dataset.train, *dataset.validation} == set(range(145))
    assert not dataset.features[dataset.test[:3], 3:].any()
    assert "count as errors: 'Worm'." in " ".join(dataset.description.notes)


def test_the_hash_and_the_cache_cover_the_test_file(flows, load, saved):
    first = load(flows[:150], test_path=saved("later.csv", flows[150:]))
    second = load(flows[:150], test_path=saved("later.csv", flows[160:]))
    assert (len(first.test), len(second.test)) == (50, 40)
    assert first.description.sha256 != second.description.sha256


def test_a_folder_names_its_test_file_and_a_glob_pools_them(flows, saved, tmp_path):
    saved("latest.csv", flows[:70]), saved("Train.csv", flows[70:170])
    test = saved("MyTest.csv", flows[170:])
    assert len(prepare(DataSettings(path=tmp_path), 0).test) == 30
    assert len(prepare(DataSettings(path=tmp_path / "*"), 0).test) == 40
    assert len(prepare(DataSettings(path=tmp_path / "*", test_path=test), 0).labels) == 200
    with pytest.raises(InputError, match="every file"):
        prepare(DataSettings(path=test, test_path=test), 0)
    with pytest.raises(InputError, match="every one is in the test file too"):
        prepare(DataSettings(path=test, test_path=saved("copy.csv", flows[170:])), 0)


TIMES = {
    "iso": lambda t: t,
    "zones": lambda t: [x.tz_localize("UTC").tz_convert(f"Etc/GMT+{x.hour % 12}") for x in t],
    "day first": lambda t: t.dt.strftime("%d.%m.%Y %H:%M"),
    "month first": lambda t: t.dt.strftime("%m/%d/%y %I:%M:%S %p"),
    "month by name": lambda t: t.dt.strftime("%d %b %Y %H:%M"),
    "year first": lambda t: t.dt.strftime("%Y/%m/%d %H:%M:%S"),
    "seconds too close for float32": lambda t: 1.7e9 + t.rank() / 1000,
    "nanoseconds": lambda t: 1_700_000_000_000_000_000 + t.rank().astype(int),
}


@pytest.mark.parametrize("form", TIMES)
def test_a_split_by_time_trains_on_the_past(flows, load, form):
    times = pd.Series(pd.date_range("2024-01-05", periods=200, freq="7h"))
    times = times.sample(frac=1, random_state=0, ignore_index=True)
    dataset = load(flows.assign(when=TIMES[form](times)), time_column="When")
    order = np.argsort(times.to_numpy())
    parts = [dataset.train, dataset.validation, dataset.test]
    assert list(map(list, parts)) == list(map(sorted, np.split(order, [144, 160])))
    assert dataset.description.dropped_columns == {"when": "it orders the split"}


def test_one_moment_stays_together_and_the_earliest_duplicate_stays(flows, load):
    frame = flows.assign(day=np.arange(200) // 30)
    late_copies = frame[:20].assign(day=9)
    dataset = load(pd.concat([late_copies, frame]), time_column="day")
    assert list(dataset.test) == list(range(150, 200))
    assert list(dataset.validation) == list(range(120, 150))


def test_dates_that_could_be_read_two_ways_need_their_format(flows, load):
    frame = flows.assign(day=[f"{1 + n % 10}/{1 + n // 20}/2024" for n in range(200)])
    with pytest.raises(InputError, match=r"day or the month first.*data.time_format"):
        load(frame, time_column="day")
    assert list(load(frame, time_column="day", time_format="%d/%m/%Y").test) == [*range(160, 200)]


def test_each_value_of_a_column_is_a_node(flows, load):
    settings = {"partition": "column", "node_column": "SITE", "oversample": True}
    dataset = load(flows, **settings)
    shards = deal(dataset, DataSettings(**settings), 3, 0)
    assert [set(flows["site"][shard]) for shard in shards] == [{"New York"}, {"Oslo"}, {"Zürich"}]
    assert sorted(np.concatenate(shards)) == list(dataset.train)
    assert dataset.features.shape[1] == 3
    assert load(flows, keep=["site"], **settings).features.shape[1] == 6
    with pytest.raises(InputError, match="set nodes=3"):
        deal(dataset, DataSettings(**settings), 8, 0)


def test_each_file_is_a_node(flows, saved, tmp_path):
    saved("a.csv", flows[:30]), saved("b.csv", flows[30:180])
    settings = DataSettings(path=tmp_path, test_path=saved("c.csv", flows[180:]), partition="file")
    prepare(settings.model_copy(update={"partition": "iid"}), 0)  # its cache entry has no files
    dataset = prepare(settings, 0)
    first, second = deal(dataset, settings, 2, 0)
    assert first.max() < 30 <= second.min() <= second.max() < 180
    assert "The nodes are, in order: 'a.csv', 'b.csv'." in dataset.description.notes


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"partition": "column"}, "only with data.node_column"),
        ({"node_column": "site"}, "only with data.partition=column"),
        ({"time_format": "%Y"}, "only with data.time_column"),
        ({"time_column": "site"}, "is not a time"),
        ({"time_column": "gap"}, "holds ''"),
        ({"time_column": "one"}, "too few different times"),
        ({"time_column": "one", "time_format": "%Q"}, "data.time_format: "),
        ({"time_column": "onset"}, "training rows have the single class 'Normal'"),
        ({"test_path": "absent.csv"}, "set data.test_path"),
    ],
)
def test_what_cannot_be_done_is_refused(flows, load, settings, cause):
    onset = np.where(flows["Label"] == "Normal", flows.index, 999)
    with pytest.raises(InputError, match=cause):
        load(flows.assign(one=1, gap=[*range(199), ""], onset=onset), **settings)


def test_too_many_nodes_are_refused(flows, load):
    frame = pd.concat([flows] * 6).assign(host=range(1200))
    with pytest.raises(InputError, match="'host' has more than 1,000"):
        load(frame, partition="column", node_column="host")
