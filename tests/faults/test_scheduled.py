import pandas as pd
import pytest

import gradwire
from gradwire_core.experiment import Experiment
from gradwire_core.learning.schedule import plan_rounds
from hosts import private_host
from support import TINY, bytes_sent, command, events, soak, times, words

QUICK = TINY | {"liveness.timeout": 3}
ALL_IN = QUICK | {"dropout.rate": 0, "rounds": 5, "checkpoints.every": 1}


def lost(run):
    return list(run.rounds.lost.fillna(""))


@pytest.mark.parametrize("mode", ["kill", "hang", "disconnect"])
@pytest.mark.parametrize(
    "framework",
    [soak("federated"), soak("split"), "splitfed", "gossip", soak("decentralized-splitfed")],
)
def test_the_drawn_nodes_are_lost_and_return_and_every_byte_is_counted(tmp_path, framework, mode):
    rounds = 1 if mode == "hang" and framework != "gossip" else 3
    settings = QUICK | {"framework": framework, "nodes": 8, "rounds": rounds, "data.rows": 2000}
    with private_host() as host:
        line = ["run", *words(settings), f"dropout.mode={mode}", "--out", tmp_path]
        done = command(*line, "topology.kind=complete", host=host)
        assert done.returncode == 0, done.stderr
        assert bytes_sent(tmp_path) == pytest.approx(host.tcp_payload_received(), rel=0.01)
    run = gradwire.Run(tmp_path)
    skipping = plan_rounds(Experiment(rounds=rounds))
    drawn = [[f"node-{n}" for n in range(8) if n not in plan.active] for plan in skipping]
    assert [names.split() for names in lost(run)] == drawn
    assert list(run.rounds.active) == [6] * rounds
    assert sum(event == "returned" for _, _, event in events(tmp_path)) == 2 * (rounds - 1)


@pytest.mark.parametrize("mode", ["kill", "disconnect"])
def test_a_federated_victim_leaves_no_more_trace_in_the_model_than_one_that_sits_out(train, mode):
    skipped, struck = train(QUICK), train(QUICK, f"dropout.mode={mode}")
    assert struck.summary["model_sha256"] == skipped.summary["model_sha256"]
    struck.rounds.lost[0]
    upload = struck.traffic.query(f"round == 1 and sender == '{struck.rounds.lost[0]}'").iloc[0]
    share_sent = upload.socket_bytes / struck.traffic.payload_bytes.max()
    assert upload.payload_bytes == 0
    assert share_sent == pytest.approx(0.5 if mode == "disconnect" else 0, abs=0.05)


@pytest.mark.parametrize(
    ("framework", "who", "mode"),
    [
        ("centralized", "node-0", "kill"),
        ("federated", "aggregator", "kill"),
        ("federated", "aggregator", "disconnect"),
    ],
)
def test_whoever_restarts_continues_from_its_saved_state(train, framework, who, mode):
    calm = train(ALL_IN, framework=framework)
    struck = train(ALL_IN, framework=framework, faults=[{"who": who, "round": 3, "mode": mode}])
    assert struck.summary["model_sha256"] == calm.summary["model_sha256"]
    assert lost(struck) == ["", "", who, "", ""]
    assert (3, "", "repeated") in events(struck.folder)


def test_splitfed_cannot_average_without_its_server_and_the_decentralized_has_none_to_lose(train):
    outage = [{"who": "aggregator", "round": 2, "rounds": 3}]
    central, peers = (
        train(ALL_IN, framework=framework, faults=outage)
        for framework in ("splitfed", "decentralized-splitfed")
    )
    assert list(central.rounds.averaged) == [1, 0, 0, 0, 1]
    assert list(central.rounds.active) == [4] * 5
    assert set(central.traffic.query("sender == 'aggregator'")["round"]) <= {1, 2, 5}
    stale_downloads = central.traffic.query("sender == 'aggregator' and round == 5").messages.sum()
    assert stale_downloads == 0  # they would undo the rounds that the nodes trained without it
    assert list(peers.rounds.averaged) == [1] * 5


@pytest.mark.parametrize("extra", [{}, {"aggregation.backend": "per-node"}])
def test_a_round_waits_for_a_lost_back_end(train, extra):
    fault = {"who": "backend", "round": 2, "seconds": 1}
    run = train(ALL_IN, extra, framework="splitfed", faults=[fault])
    assert list(run.rounds.active) == [4] * 5
    assert run.rounds.seconds[1] >= 1
    assert times(run.folder, "backend", "returned") == 1


def test_steps_taken_for_a_lost_node_stand_in_a_crowded_run(train):
    settings = {"nodes": 10, "rounds": 2, "data.rows": 4000, "train.batch_size": 256}
    run = train(settings, "dropout.mode=kill", framework="splitfed")
    per_row = run.summary["model"]["backend_flops_per_row"]
    assert list(run.rounds.active) == [8, 8]
    assert (run.rounds.backend_flops / per_row >= run.rounds.rows_processed + 2 * 256).all()


def test_a_ring_closes_around_a_gap(train):
    gap = [{"who": 1, "round": 1, "rounds": 3}, {"who": 2, "round": 2, "rounds": 2}]
    run = train(ALL_IN, framework="decentralized-splitfed", nodes=5, faults=gap)
    from_0 = run.traffic.query("sender == 'node-0' and receiver != 'backend' and messages")
    receivers = from_0.groupby("round").receiver.apply(set)
    assert (receivers[3], receivers[4]) == ({"node-3", "node-4"}, {"node-1", "node-4"})
    assert lost(run) == ["node-1", "node-1 node-2", "node-1 node-2", "", ""]


def test_a_hang_shorter_than_the_timeout_only_delays(train):
    calm = train(TINY, "dropout.rate=0")
    fault = {"who": 2, "round": 2, "mode": "hang", "seconds": "500ms"}
    delayed = train(TINY, "dropout.rate=0", faults=[fault])
    assert delayed.summary["model_sha256"] == calm.summary["model_sha256"]
    assert delayed.rounds.seconds[1] >= 0.5
    assert delayed.rounds.lost.isna().all()


def test_too_few_nodes_for_too_long_fail_the_run_which_keeps_what_it_has(tmp_path):
    faults = [{"who": node, "round": 3, "seconds": 1000} for node in (0, 1)]
    liveness = {"quorum": 3, "patience": 0.5}
    with pytest.raises(gradwire.RunError, match=r"round 3 for a quorum of 3 \(nodes left: 2"):
        gradwire.run(ALL_IN, faults=faults, liveness=liveness, out=tmp_path, quiet=True)
    summary = gradwire.Run(tmp_path).summary
    assert (summary["status"], summary["rounds"], summary["model"]["round"]) == ("failed", 2, 2)
    assert list(pd.read_csv(tmp_path / "rounds.csv")["round"]) == [1, 2]


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("faults=[{who: node-9, round: 1}]", "node-9 is not"),
        ("faults=[{who: 1, round: 99}]", "no round 99"),
        ("faults=[{who: 1}]", "faults.0.round"),
        ("faults=[{who: 1, round: 1, for: 2}]", "faults.0.for"),
        ("faults=[{who: 1, round: 1, rounds: 1, seconds: 1}]", "not both"),
        ("faults=[{who: 1, round: 1}, {who: node-1, round: 1}]", "struck twice"),
        ("liveness.quorum=7", "only 6 nodes"),
        ("network.latency=10", "needs a unit"),
        ("network.uplink=20", "with its unit"),
        ("network.profile=6g", "one of 5g, lte"),
        ("network.nodes.node-8.uplink=1Mbit", "no node-8"),
        ("network.nodes.node-1.uplnk=1Mbit", "uplnk"),
    ],
)
def test_what_cannot_happen_is_refused(tmp_path, setting, complaint):
    with pytest.raises(gradwire.InputError, match=complaint):
        gradwire.run(setting, out=tmp_path / "run")


@pytest.mark.parametrize(("every", "undone"), [(0, 3), (2, 1), (1, 0)])
def test_training_that_is_lost_with_the_model_is_counted_and_reported(train, every, undone):
    settings = {"rounds": 4, "checkpoints.every": every, "model.name": "small-mlp"}
    run = train(settings, faults=[{"who": "aggregator", "round": 4}])
    assert run.summary["rounds_undone"] == undone
    assert times(run.folder, "aggregator", "undone") == bool(undone)
    assert (f"undid {undone} round" in (run.folder / "report.html").read_text()) == bool(undone)
