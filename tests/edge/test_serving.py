import signal
import socket

import pytest

import gradwire
from support import SMALL, command, read_until, site_file, words

TINY = SMALL | {"nodes": 2, "model.name": "beamforming-mlp"}


@pytest.mark.parametrize("framework", ["gossip", "decentralized-splitfed"])
def test_nodes_that_start_first_end_with_the_local_runs_model(
    serve, background, port, train, tmp_path, framework
):
    settings, keys = TINY | {"framework": framework}, tmp_path / "keys"
    line = ["join", f"127.0.0.1:{port}", "--token-file", keys / "nodes" / "token"]
    nodes = [background(*line), background(*line, "--name", "roof", "--advertise", "localhost")]
    assert all("waiting for" in node.stderr.readline() for node in nodes)
    server, printed = serve(settings, "--keys", keys)
    assert printed == list(map(str, line))
    assert [process.wait(60) for process in (server, *nodes)] == [0, 0, 0]
    served, local = gradwire.Run(tmp_path / "served").summary, train(settings).summary
    assert (served["model_sha256"], served["payload_bytes"]) == (
        local["model_sha256"],
        local["payload_bytes"],
    )
    assert served["socket_bytes"] > served["payload_bytes"]
    assert served["participants"]["node-1"] == {"name": "roof", "host": "127.0.0.1"}


def test_a_site_that_does_not_fit_is_refused_by_name_and_its_place_stays_open(
    serve, background, tmp_path
):
    server, line = serve(TINY | {"framework": "splitfed", "data.task": "binary"})
    north = site_file(tmp_path / "north.csv", ["Benign", "Scan"], vlan=1)
    south = site_file(tmp_path / "south.csv", ["Flood"], rows=100, vlan=2)
    first = background(*line, "--data", north, "--allow-activations", "--name", "north")
    read_until(server, "north at 127.0.0.1 joined")
    (tmp_path / "torn.csv").write_text("bytes,rate,vlan,label\n1,2,3,a\n4,5,6,b\nsecret,row\n")
    for data, allowed, reason in [
        (None, True, "add --data"),
        (south, False, "--allow-activations"),
        (site_file(tmp_path / "narrow.csv", ["Scan"]), True, "lacks the columns 'vlan'"),
        (tmp_path / "torn.csv", True, "secret,row"),
    ]:
        with pytest.raises(gradwire.InputError, match=reason):
            gradwire.join(line[1], token=line[3], data=data, allow_activations=allowed)
    assert command(*line, "--data", south, "--allow-activations", "--name", "south").returncode == 0
    assert (server.wait(60), first.wait(60)) == (0, 0)
    assert "secret" not in server.stdout.read()

    run = gradwire.Run(tmp_path / "served")
    sites = run.summary["per_site"]
    assert run.summary["data"]["classes"] == ["Benign", "Attack"]
    assert run.summary["shards"]["node-1"] == [0, 72]
    assert [site["rows"] for site in sites.values()] == [40, 20]
    assert run.summary["accuracy"] == pytest.approx(
        sum(s["accuracy"] * s["rows"] for s in sites.values()) / 60
    )
    assert "south" in (run.folder / "report.html").read_text()
    assert "data.path needs a value" in command("run", run.folder / "experiment.yaml").stderr


def test_a_node_may_leave_before_the_start_and_a_lost_ones_place_is_kept(
    serve, background, tmp_path
):
    server, line = serve(TINY | {"rounds": 50_000})
    early = background(*line, "--name", "node-0")
    read_until(server, "node-0 at 127.0.0.1 joined")
    early.kill()
    assert "Waiting for" in read_until(server, "left")
    lost, _ = background(*line, "--name", "roof"), background(*line, "--name", "cellar")
    read_until(server, "round 1/")
    with pytest.raises(gradwire.InputError, match="all 2 places are taken"):
        gradwire.join(line[1], token=line[3])
    lost.kill()
    read_until(server, "node-1 lost")
    with pytest.raises(gradwire.InputError, match="node-1 is kept for its holder"):
        gradwire.join(line[1], token=line[3], name="attic")
    background(*line, "--name", "roof")
    read_until(server, "node-1 returned")


def test_giving_up_the_wait_frees_the_folder(serve, tmp_path):
    server, _ = serve({}, "edge")
    server.send_signal(signal.SIGINT)
    assert server.wait(60) == 1
    assert not (tmp_path / "served").exists()


@pytest.mark.parametrize("offset", [0, 1])
def test_a_taken_port_is_refused_before_anyone_joins(port, tmp_path, offset):
    with socket.create_server(("127.0.0.1", port + offset)):
        done = command(
            "serve", *words(TINY), "--listen", f"127.0.0.1:{port}", "--out", tmp_path / "o"
        )
    assert done.returncode == 2
    assert f"cannot listen on 127.0.0.1:{port + offset}" in done.stderr
    assert not (tmp_path / "o").exists()


def test_a_node_gives_up_on_a_coordinator_that_never_comes(port, tmp_path):
    with pytest.raises(gradwire.RunError, match="gave up waiting"):
        gradwire.join(f"127.0.0.1:{port}", token_file=gradwire.keys(tmp_path), wait=0.1)


def test_a_site_that_is_away_flatters_no_score(serve, background, tmp_path):
    outages = [{"round": 2, "rounds": 2}, {"round": 5}, {"round": 6, "seconds": 3600}]
    away = [{"who": "node-1", "mode": "disconnect"} | outage for outage in outages]
    settings = {"nodes": 2, "rounds": 6, "model.name": "small-mlp", "train.patience": 9}
    server, line = serve(settings | {"faults": away})
    for name, classes in [("easy", ["normal"]), ("hard", ["normal", "scan", "flood"])]:
        background(*line, "--name", name, "--data", site_file(tmp_path / f"{name}.csv", classes))
    said, _ = server.communicate()
    run = gradwire.Run(tmp_path / "served")
    # Whoever is due back for the next round is waited for, and scores this one.
    assert list(run.rounds.accuracy.notna()) == [True, False, True, True, True, False]
    assert run.summary["model"]["round"] in (1, 3, 4, 5)
    assert run.per_class.rows.sum() == run.confusion.sum().sum() == 40
    assert run.summary["commonest_class"]["accuracy"] == 1
    assert "easy is node-0 and hard is node-1" in said
    for text in (said, (run.folder / "report.html").read_text()):
        assert "lacks the rows of hard, which had been lost. It covers only 40 of 80" in text
