import os

import pytest

import gradwire
from gradwire.recording.traffic import Ledger
from gradwire_core import linux
from gradwire_proto.control_pb2 import Link
from hosts import private_host
from support import NETWORKED, SMALL, bytes_sent, command, words

RING = {(f"node-{i}", f"node-{(i + 1) % 6}") for i in range(6)}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    settings = {"nodes": 6, "rounds": 4, "dropout.rate": 0.34, "data.partition": "dirichlet"}
    out = tmp_path_factory.mktemp("traffic")
    return gradwire.compare(SMALL, settings, out=out, quiet=True).runs


def rounds_with_nodes(run):
    for row in run.rounds.itertuples():
        yield row, set(run.summary["shards"]) - set(row.nodes_out.split())


def sizes(run):
    """Bytes of the whole model and of the front end, from the layers' dimensions."""
    features, classes = run.summary["data"]["features"], len(run.summary["data"]["classes"])
    front = (features + 1) * 128 + 4 * 128
    return 4 * (front + 385 * 64 + 577 * 128 + 129 * 64 + 65 * classes), 4 * front


@pytest.mark.parametrize("framework", NETWORKED)
def test_payload_equals_the_closed_form(runs, framework):
    run = runs[framework]
    model, front = sizes(run)
    for row, active in rounds_with_nodes(run):
        rows = sum(sum(run.summary["shards"][node]) for node in active)
        batches = rows * (2 * 128 * 126 * 4 + 8)
        live_edges = [edge for edge in RING if active.issuperset(edge)]
        expected = {
            "federated": 2 * 4 * model,
            "split": batches,
            "splitfed": batches + 2 * 4 * front,
            "gossip": 3 * len({node for edge in live_edges for node in edge}) * model,
            "decentralized-splitfed": batches + 2 * len(live_edges) * front,
        }
        assert (row.active, row.rows_processed) == (4, rows)
        assert row.payload_bytes == expected[framework]
    assert run.summary["payload_bytes"] == run.summary["expected_payload_bytes"]
    assert run.summary["payload_bytes"] == run.traffic.payload_bytes.sum()


@pytest.mark.parametrize("framework", NETWORKED)
def test_only_allowed_links_between_nodes_that_are_in_carry_bytes(runs, framework):
    run = runs[framework]
    servers = {
        "federated": ["aggregator"],
        "splitfed": ["aggregator", "backend"],
        "gossip": [],
    }.get(framework, ["backend"])
    assert {log.stem for log in run.folder.glob("logs/*")} == {*servers, *run.summary["shards"]}
    for row, active in rounds_with_nodes(run):
        required = {frozenset((node, server)) for node in active for server in servers}
        is_peers = framework in ("gossip", "decentralized-splitfed")
        optional = {frozenset(edge) for edge in RING if is_peers and active.issuperset(edge)}
        links = run.traffic[run.traffic["round"] == row.round]
        used = set(map(frozenset, zip(links.sender, links.receiver, strict=True)))
        assert required <= used <= required | optional
        if linux.AVAILABLE:
            assert (links.socket_bytes > links.payload_bytes).all()


def test_centralized_sends_nothing(runs):
    assert runs["centralized"].traffic.empty
    assert runs["centralized"].summary["payload_bytes"] == 0


@pytest.mark.parametrize(
    ("settings", "models"),
    [
        ({"aggregation.algorithm": "scaffold"}, 3 * 3 * 2 * 2),
        ({"aggregation.every": 2, "dropout.rate": 0}, 2 * 4 * 2),
        ({"framework": "gossip", "gossip.share": 0.5}, 3 * 3 * 3 / 2),
    ],
)
def test_payload_of_the_variants(train, settings, models):
    run = train(settings)
    assert run.summary["payload_bytes"] == models * sizes(run)[0]
    assert run.summary["payload_bytes"] == run.summary["expected_payload_bytes"]


def test_tokens_save_up_and_then_send(train):
    gossip = {"tokens": True, "token_threshold": 3, "token_capacity": 4}
    run = train(framework="gossip", gossip=gossip, rounds=5)
    assert run.rounds.messages[0] == 0
    assert run.summary["payload_bytes"] == run.summary["expected_payload_bytes"] > 0


@pytest.mark.parametrize("tokens", [False, True])
def test_the_free_clock_trains_and_sends_at_most_once_a_period(train, tokens):
    account = {"tokens": tokens, "token_threshold": 1, "token_capacity": 2}
    run = train(framework="gossip", rounds=5, gossip={"clock": "free", "period": 0.1, **account})
    assert 0 < run.summary["messages"] <= 5 * 3 * 3
    assert run.summary["payload_bytes"] == run.summary["messages"] * sizes(run)[0]
    assert run.rounds.loss.iloc[-1] < run.rounds.loss.iloc[0]


@pytest.mark.parametrize("framework", NETWORKED)
def test_bytes_agree_with_the_loopback_counter(tmp_path, framework):
    with private_host() as host:
        command("run", *words(SMALL), f"framework={framework}", "--out", tmp_path, host=host)
        assert bytes_sent(tmp_path) == pytest.approx(host.tcp_payload_received(), rel=0.01)


def test_the_sender_counts_where_the_receiver_cannot():
    readings = [
        ("node-0", Link(other="node-1", socket_sent=130, socket_received=20)),
        ("node-1", Link(other="node-0", messages_received=1, payload_received=100)),
    ]
    ledger = Ledger(["node-0", "node-1"])
    ledger.book(readings, counting=["node-0"], absent=[])
    rows = ledger.rows(1)
    assert [(row["payload_bytes"], row["socket_bytes"]) for row in rows] == [(100, 130), (0, 20)]


def test_without_linux_the_model_is_the_same_and_socket_bytes_are_empty(train, tmp_path):
    settings = SMALL | {"framework": "splitfed", "nodes": 2}
    portable = os.environ | {"GRADWIRE_PORTABLE": "1"}
    done = command("run", *words(settings), "--out", tmp_path / "spawned", env=portable)
    assert "Only Linux counts socket bytes" in done.stdout
    spawned, forked = gradwire.Run(tmp_path / "spawned"), train(settings)
    for same in ("model_sha256", "payload_bytes"):
        assert spawned.summary[same] == forked.summary[same]
    assert spawned.summary["socket_bytes"] is spawned.summary["control_bytes"] is None
    assert spawned.traffic.socket_bytes.isna().all()
