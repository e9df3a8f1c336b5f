"""Faults that come from outside: signals, firewalls, and nodes that misbehave."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gradwire
from hosts import private_host
from support import (
    TINY,
    events,
    participant,
    read_until,
    rounds_recorded,
    site_file,
    soak,
    started,
    times,
    wait_until,
    words,
)

PAIR = TINY | {"nodes": 2, "dropout.rate": 0, "rounds": 4}
ENDLESS = TINY | {"rounds": 100_000, "dropout.rate": 0, "liveness.timeout": 3}


def goes_on(folder):
    done = rounds_recorded(folder)
    wait_until(lambda: rounds_recorded(folder) > done + 2)


@pytest.mark.parametrize(
    ("framework", "victims"),
    [
        ("splitfed", ["node-2", "backend", "aggregator"]),
        soak("gossip", ["node-2"]),
        soak("decentralized-splitfed", ["node-2"]),
    ],
)
def test_whoever_is_killed_or_frozen_is_missed_and_gets_its_place_back(
    background, tmp_path, framework, victims
):
    background("run", *words(ENDLESS), f"framework={framework}", "--quiet", "--out", tmp_path)
    for name in victims:
        goes_on(tmp_path)
        participant(tmp_path, name).kill()
        wait_until(lambda name=name: times(tmp_path, name, "returned"))
    goes_on(tmp_path)
    frozen = participant(tmp_path, "node-1")
    frozen.suspend()
    wait_until(lambda: times(tmp_path, "node-1", "lost"))
    goes_on(tmp_path)
    last = pd.read_csv(tmp_path / "rounds.csv").iloc[-1]
    assert (last.active, last.lost) == (3, "node-1")
    frozen.resume()
    wait_until(lambda: times(tmp_path, "node-1", "returned"))
    goes_on(tmp_path)
    assert pd.read_csv(tmp_path / "rounds.csv").iloc[-1].active == 4
    assert participant(tmp_path, "node-1") == frozen


@pytest.fixture
def with_trouble(serve, background, tmp_path):
    def run(trouble, settings):
        server, line = serve(PAIR | settings)
        background(*line, "--name", "node-0")
        script = Path(__file__).with_name("troubled_node.py")
        subprocess.run([sys.executable, script, trouble, line[1], line[3]], timeout=200)
        assert server.wait(60) == 0
        return gradwire.Run(tmp_path / "served")

    return run


@pytest.mark.parametrize("framework", ["federated", soak("gossip")])
def test_a_transfer_that_is_cut_and_retried_counts_once_and_its_bytes_twice(
    with_trouble, train, framework
):
    cut, calm = with_trouble("cut_once", {"framework": framework}), train(PAIR, framework=framework)
    assert cut.summary["model_sha256"] == calm.summary["model_sha256"]
    model = calm.summary["payload_bytes"] / calm.summary["messages"]
    sent = cut.traffic.query("sender == 'node-1'").groupby("round").socket_bytes.sum()
    assert sent[2] - sent[3] > 0.49 * model
    assert cut.rounds.lost.isna().all()


@pytest.mark.parametrize("trouble", ["send_stale", "hog"])
def test_a_late_update_is_not_merged_and_a_busy_node_is_not_dropped(with_trouble, train, trouble):
    run = with_trouble(trouble, {"liveness.timeout": 2.5})
    assert run.summary["model_sha256"] == train(PAIR).summary["model_sha256"]
    assert events(run.folder) == []


@pytest.mark.parametrize("framework", ["federated", soak("split"), soak("gossip")])
def test_nan_is_refused_and_its_node_is_named_and_restored(with_trouble, framework):
    run = with_trouble(
        "turn_nan", {"framework": framework, "rounds": 60, "network.nodes.node-0.latency": "10ms"}
    )
    assert (2, "node-1", "refused") in events(run.folder)
    assert (run.rounds.lost[1], run.rounds.active[1]) == ("node-1", 1)
    assert run.rounds.active.iloc[-1] == 2
    assert run.rounds.loss.notna().all()


def test_a_node_that_crashes_is_named_with_its_error(with_trouble):
    run = with_trouble("crash", {})
    assert list(run.rounds.active) == [2, 1, 1, 1]
    assert "MemoryError: out of luck" in (run.folder / "events.csv").read_text()


def test_when_every_node_is_gone_the_run_fails_and_keeps_what_was_done(serve, background, tmp_path):
    server, line = serve(PAIR | {"rounds": 100_000, "liveness.patience": 1})
    nodes = [background(*line) for _ in range(2)]
    read_until(server, "round 2/")
    for node in nodes:
        node.kill()
    _, errors = server.communicate(timeout=60)
    assert server.returncode == 1
    assert "nodes left: 0" in errors
    run = gradwire.Run(tmp_path / "served")
    assert list(run.rounds["round"]) == list(range(1, run.summary["rounds"] + 1))
    assert (run.folder / "model.safetensors").exists()


def test_a_site_gets_its_place_back_by_its_file_and_with_no_other(serve, background, tmp_path):
    server, line = serve(PAIR | {"rounds": 100_000, "liveness.timeout": 5})
    north, south = (site_file(tmp_path / f"{n}.csv", ["a", "b"], rows=n) for n in (200, 300))
    lost, _ = background(*line, "--data", north), background(*line, "--data", south)
    read_until(server, "round 2/")
    lost.kill()
    place = read_until(server, " lost: ").split()[2]
    with pytest.raises(gradwire.InputError, match=f"not the one with which {place} began"):
        gradwire.join(line[1], token=line[3], data=south, name=place)
    background(*line, "--data", north)
    assert place in read_until(server, "returned")


def test_a_run_that_kills_needs_supervised_nodes(serve, background, tmp_path):
    server, line = serve(PAIR | {"dropout.rate": 0.5, "dropout.mode": "kill", "rounds": 2})
    with pytest.raises(gradwire.InputError, match="add --supervise"):
        gradwire.join(line[1], token=line[3])
    nodes = [background(*line) for _ in range(2)]
    assert server.wait(120) == 0
    wait_until(lambda: 0 in [node.poll() for node in nodes])
    assert [event for _, _, event in events(tmp_path / "served")].count("returned") == 1


def test_peers_that_cannot_reach_each_other_keep_going(tmp_path):
    settings = PAIR | {"nodes": 3, "framework": "gossip", "rounds": 2, "liveness.timeout": 2}
    token = gradwire.keys(tmp_path / "keys")
    join = ["join", "127.0.0.1:7070", "--token-file", token]
    serve = ["serve", *words(settings), "--keys", tmp_path / "keys", "--out", tmp_path / "run"]
    with private_host("nft") as host:
        host.shell(
            "nft add table ip wall",
            "nft add chain ip wall in '{ type filter hook input priority 0; }'",
            "nft add rule ip wall in tcp dport 7100 drop",
        )
        with (
            started(*serve, host=host) as server,
            started(*join, "--name=node-0", "--listen=127.0.0.1:7100", host=host),
            started(*join, host=host),
            started(*join, host=host),
        ):
            assert server.wait(200) == 0
    assert list(gradwire.Run(tmp_path / "run").rounds.active) == [3, 3]
    assert times(tmp_path / "run", "node-0", "unreachable") >= 2


def test_a_node_behind_a_link_that_is_full_for_longer_than_the_timeout_is_not_dropped(tmp_path):
    settings = {"nodes": 1, "rounds": 1, "framework": "centralized", "liveness.timeout": 3}
    token = gradwire.keys(tmp_path / "keys")
    serve = ["serve", *words(settings), "--keys", tmp_path / "keys", "--out", tmp_path / "run"]
    with private_host("tc") as server:
        server.shell(
            "ip link add lan up type bridge",
            "ip address add 10.0.0.254/24 dev lan",
            "tc qdisc add dev lan root tbf rate 900kbit burst 4000 latency 2s",
        )
        (board := server.another()).plug(server, "lan", "10.0.0.1")
        join = ["join", "10.0.0.254:7070", "--token-file", token]
        with started(*serve, host=server) as process, started(*join, host=board):
            assert process.wait(100) == 0
    assert gradwire.Run(tmp_path / "run").summary["seconds"] > 3 * 3  # its rows and the model
    assert events(tmp_path / "run") == []
