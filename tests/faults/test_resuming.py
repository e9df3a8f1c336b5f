import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import gradwire
from hosts import require_namespaces
from support import (
    GRADWIRE,
    TINY,
    assert_same_weights,
    command,
    events,
    final_models,
    read_until,
    rounds_recorded,
    site_file,
    soak,
    started,
    wait_until,
    words,
)

SAME = ["model_sha256", "payload_bytes", "rows_processed", "accuracy", "rounds", "best_validation"]
OFTEN = TINY | {"checkpoints.every": 2}


def assert_same_run(resumed, calm):
    assert {key: resumed.summary[key] for key in SAME} == {key: calm.summary[key] for key in SAME}
    columns = ["round", "loss", "train_loss", "payload_bytes", "nodes_out"]
    assert resumed.rounds[columns].equals(calm.rounds[columns])
    assert resumed.traffic.payload_bytes.sum() == calm.summary["payload_bytes"]


@pytest.mark.parametrize(
    "framework",
    ["centralized", "federated", "split", "splitfed", "gossip", "decentralized-splitfed"],
)
@pytest.mark.parametrize("kills", [1, soak(4)])
def test_a_run_that_is_killed_at_random_moments_ends_as_an_undisturbed_one(
    train, tmp_path, framework, kills
):
    settings, out = OFTEN | {"framework": framework, "rounds": 4 + 10 * kills}, tmp_path / "killed"
    draws = random.Random(framework)
    for ending in [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL][:kills]:
        goal = rounds_recorded(out) + draws.randint(3, 8)
        with started("run", *words(settings), "--resume", "--quiet", "--out", out) as process:
            wait_until(lambda goal=goal: rounds_recorded(out) >= goal)
            time.sleep(draws.uniform(0, 0.02))
            process.send_signal(ending) if process.poll() is None else None
            process.wait()
    assert_same_run(gradwire.run(out=out, resume=True, quiet=True), train(settings))


@pytest.mark.parametrize(
    "settings",
    [
        {"aggregation.algorithm": "scaffold"},
        {"aggregation.algorithm": "fedprox", "aggregation.every": 3},
        {"framework": "splitfed", "aggregation": {"algorithm": "scaffold", "every": 3}},
        {"framework": "splitfed", "aggregation": {"backend": "per-node", "every": 3}},
        {
            "framework": "gossip",
            "gossip": {"tokens": True, "token_threshold": 4, "token_capacity": 5},
        },
        {"framework": "split", "train": {"patience": 3, "lr": 0.3}},
        {"compression.weights": "topk", "aggregation.algorithm": "fedyogi"},
        {"framework": "splitfed", "compression.weights": "int4", "aggregation.every": 3},
        {"aggregation": {"algorithm": "fedavgm", "every": 3}, "adversary.nodes": 1},
        {"framework": "gossip", "aggregation.algorithm": "clip", "adversary.nodes": 1},
    ],
    ids=str,
)
def test_more_rounds_continue_with_everything_that_was_learnt(train, settings):
    short = train(OFTEN, settings, rounds=5)
    longer = gradwire.run(rounds=8, out=short.folder, resume=True, quiet=True)
    assert_same_run(longer, train(OFTEN, settings, rounds=8))
    assert [event for _, _, event in events(longer.folder)] == ["resumed"]


def test_what_has_changed_is_refused_by_name_and_nothing_is_touched(train, tmp_path):
    data = site_file(tmp_path / "flows.csv", ["a", "b"])
    run = train(OFTEN, data={"path": data})
    files = {path: path.read_bytes() for path in run.folder.rglob("*.*")}
    other = site_file(tmp_path / "other.csv", ["a", "b"], rows=201)
    for change, complaint in [
        ("train.lr=0.5", "train.lr was 0.001 and is now 0.5"),
        ("rounds=2", "rounds was 3 and is now 2"),
        (f"data.path={other}", "the data has changed"),
    ]:
        with pytest.raises(gradwire.InputError, match=complaint):
            gradwire.run(change, out=run.folder, resume=True)
    gradwire.run(data={"path": data.rename(tmp_path / "moved.csv")}, out=run.folder, resume=True)
    assert {path: path.read_bytes() for path in run.folder.rglob("*.*")} == files
    with pytest.raises(gradwire.InputError, match="or --resume"):
        gradwire.run(out=run.folder)
    with pytest.raises(gradwire.InputError, match="no run has begun"):
        gradwire.run(out=tmp_path / "typo", resume=True)


def test_a_run_that_is_still_going_cannot_be_resumed(background, tmp_path):
    background("run", *words(TINY), "rounds=100000", "--quiet", "--out", tmp_path)
    wait_until(lambda: rounds_recorded(tmp_path))
    with pytest.raises(gradwire.InputError, match="still going"):
        gradwire.run(out=tmp_path, resume=True)


def test_a_torn_save_leaves_the_last_checkpoint_whole_and_damage_is_named(train, tmp_path):
    torn = train(OFTEN, framework="gossip").folder
    (torn / "summary.json").unlink()
    (torn / "checkpoint/node-0.4.safetensors").write_bytes(b"half")
    (torn / "checkpoint/.commit.json").write_text('{"round": 4, "par')
    with (torn / "rounds.csv").open("a") as rounds:
        rounds.write("4,3,0.0")
    damaged = shutil.copytree(torn, tmp_path / "damaged")
    resumed = gradwire.run(rounds=5, out=torn, resume=True, quiet=True)
    assert_same_run(resumed, train(OFTEN, framework="gossip", rounds=5))

    part = next(damaged.glob("checkpoint/*.2.safetensors"))
    part.write_bytes(part.read_bytes()[:-9])
    with pytest.raises(gradwire.InputError, match=f"{part.name} is damaged"):
        gradwire.run(out=damaged, resume=True)


def test_a_full_disk_stops_the_run_and_it_resumes_once_there_is_room(train, tmp_path):
    require_namespaces()
    settings = OFTEN | {"framework": "gossip", "rounds": 6}
    (disk := tmp_path / "disk").mkdir()
    line = " ".join([*GRADWIRE, "run", *words(settings), f"--out={disk}/run"])
    script = f"mount -t tmpfs -o size=1000k none {disk}; {line}; echo status $?; cp -r {disk}/run ."
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "status 1" in done.stdout
    assert "No space left on device" in done.stderr
    assert "--resume" in done.stderr
    resumed = gradwire.run(out=tmp_path / "run", resume=True, quiet=True)
    assert (3, "", "resumed") in events(resumed.folder)
    assert_same_run(resumed, train(settings))


def test_edge_nodes_wait_for_a_killed_coordinator_and_rejoin(serve, background, port, tmp_path):
    settings = OFTEN | {"nodes": 2, "rounds": 60, "framework": "splitfed"}
    files = [site_file(tmp_path / f"{n}.csv", ["a", "b"], rows=n) for n in (200, 300)]
    server, line = serve(settings)
    nodes = [background(*line, "--data", f, "--allow-activations", "--stay") for f in files]
    read_until(server, "round 5/")
    server.kill()
    again = ["serve", "--listen", f"127.0.0.1:{port}"]
    assert command(*again, "--resume", "--out", tmp_path / "served").returncode == 0
    resumed = gradwire.Run(tmp_path / "served")
    assert list(resumed.rounds["round"]) == list(range(1, 61))
    assert [event for _, _, event in events(resumed.folder)] == ["resumed"]
    assert [node.poll() for node in nodes] == [None, None]


@pytest.mark.soak
def test_nodes_that_stay_serve_one_run_after_another(background, port, train, tmp_path):
    join = ["join", f"127.0.0.1:{port}", "--token-file", gradwire.keys(tmp_path / "keys")]
    nodes = [background(*join, "--stay", "--wait=15") for _ in range(2)]
    for framework in ("gossip", "centralized", "splitfed"):
        settings = TINY | {"nodes": 2, "framework": framework}
        options = {"listen": f"127.0.0.1:{port}", "keys": tmp_path / "keys", "quiet": True}
        served = gradwire.serve(settings, out=tmp_path / framework, **options)
        assert served.summary["model_sha256"] == train(settings).summary["model_sha256"]
    assert [node.wait(60) for node in nodes] == [0, 0]


def test_checkpoints_come_by_themselves_but_at_most_once_a_second(train):
    summary = train(TINY, "network.latency=30ms", framework="gossip", nodes=2, rounds=60).summary
    assert 0 < summary["checkpoints"] <= summary["seconds"]


def test_a_run_that_version_0_2_0_left_unfinished_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("released"), tmp_path / "earlier")
    afresh = gradwire.run(folder / "experiment.yaml", out=tmp_path / "afresh", quiet=True)
    resumed = gradwire.run(out=folder, resume=True, quiet=True)
    assert events(folder) == [(3, "", "resumed")]
    assert_same_weights(*final_models(resumed), *final_models(afresh))
