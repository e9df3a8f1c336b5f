"""Shaped links and stragglers. Times have only lower bounds here: the benchmark has the rest."""

import pytest

from gradwire_core.schema.network import NetworkSettings
from support import NETWORKED, TINY, events

ALL_IN = TINY | {"dropout.rate": 0, "rounds": 2}


@pytest.mark.parametrize("framework", NETWORKED)
def test_shaping_never_changes_the_model_or_the_payload(train, framework):
    network = {"profile": "5g", "nodes": {1: {"uplink": "5Mbit", "jitter": "20ms", "slowdown": 3}}}
    plain, shaped = (train(TINY, framework=framework, network=n) for n in ({}, network))
    for same in ("model_sha256", "payload_bytes"):
        assert shaped.summary[same] == plain.summary[same]
    rounds = shaped.rounds
    parts = rounds.compute_seconds + rounds.transfer_seconds + rounds.wait_seconds
    assert list(parts) == pytest.approx(list(rounds.seconds), abs=1e-5)
    assert shaped.summary["transfer_seconds"] > 0.01


def test_no_transfer_is_faster_than_its_link(train):
    run = train(ALL_IN, network={"uplink": "1Mbit", "downlink": "4Mbit", "latency": "50ms"})
    bits = 8 * run.traffic.payload_bytes.max()
    assert (run.rounds.transfer_seconds >= bits / 1e6 + bits / 4e6 + 4 * 0.05).all()


@pytest.mark.parametrize("direction", ["uplink", "downlink"])
def test_a_nodes_links_share_its_capacity(train, direction):
    hub = {"topology.kind": "star", f"network.nodes.node-0.{direction}": "1Mbit"}
    run = train(ALL_IN, hub, framework="decentralized-splitfed", nodes=6)
    end = "sender" if direction == "uplink" else "receiver"
    carried = run.traffic.query(f"{end} == 'node-0'").groupby("round").payload_bytes.sum()
    assert (run.rounds.seconds.to_numpy() >= 8 * carried.to_numpy() / 1e6).all()


@pytest.mark.parametrize("framework", ["federated", "splitfed", "gossip", "decentralized-splitfed"])
def test_a_deadline_leaves_the_straggler_behind_and_only_the_straggler(train, framework):
    slow = {"network.nodes.node-2.slowdown": 10_000, "data.rows": 2000}
    run = train(ALL_IN, slow, framework=framework, liveness={"deadline": 1.5, "quorum": 3})
    assert events(run.folder) == [(1, "node-2", "late"), (2, "node-2", "late")]
    assert list(run.rounds.active) == [3, 3]


def test_a_round_outlasts_its_deadline_until_it_has_its_quorum(train):
    hurried = train(ALL_IN, "network.latency=50ms", liveness={"deadline": "1ms", "quorum": 4})
    assert hurried.summary["model_sha256"] == train(ALL_IN).summary["model_sha256"]


def test_on_the_free_clock_a_slow_link_holds_nobody_up(train):
    free = {"clock": "free", "period": 0.05, "exchanges": 10}
    slow = {"network.nodes.node-0.downlink": "10kbit", "topology.kind": "complete"}
    run = train(ALL_IN, slow, framework="gossip", gossip=free)
    delivered = run.traffic.groupby("receiver").messages.sum()
    assert delivered["node-0"] == 0
    assert (delivered.drop("node-0") > 0).all()


def test_time_to_the_target_adds_up_the_rounds_until_then(train):
    run = train("evaluation.target=0.55", rounds=6)
    reached = run.rounds[run.rounds.accuracy >= 0.55].index[0]
    assert run.summary["seconds_to_target"] == pytest.approx(
        run.rounds.seconds[: reached + 1].sum()
    )


@pytest.mark.parametrize(
    ("text", "bits"),
    [("20Mbit", 2e7), ("20 mbps", 2e7), ("2.5MB/s", 2e7), ("500kbit/s", 5e5), ("1 Gb/s", 1e9)],
)
def test_rates_are_read_as_people_write_them(text, bits):
    settings = NetworkSettings(uplink=text)
    assert NetworkSettings(**settings.model_dump()).uplink == settings.uplink == bits


def test_a_nodes_own_settings_win_over_everyones_and_both_over_their_profiles():
    network = NetworkSettings(
        profile="lte", uplink="2Mbit", nodes={1: {"profile": "5g", "jitter": 0}}
    )
    assert (network.of("node-0").uplink, network.of("node-0").latency) == (2e6, 0.025)
    assert (network.of("node-1").uplink, network.of("node-1").jitter) == (5e7, 0)
    assert network.of("backend").uplink is None
