"""`docker compose up`, for real."""

import json
import os
import shutil
from contextlib import ExitStack
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest

import gradwire
from support import SMALL, TINY, events, started, times, wait_until, words

pytestmark = pytest.mark.timeout(1800)  # the first build downloads torch


def finish(compose, project, **variables):
    """The run that a testbed leaves, once its containers have all ended well."""

    def containers():
        listing = compose("ps", "--all", "--format=json", **variables).splitlines()
        return [c for c in map(json.loads, listing) if c["Service"] != "prometheus"]

    compose("wait", "orchestrator", check=False, **variables)  # it may have ended already
    wait_until(lambda: all(container["State"] == "exited" for container in containers()))
    assert {container["ExitCode"] for container in containers()} == {0}, compose("logs")
    run = gradwire.Run(max((project / "runs").iterdir(), key=os.path.getmtime))
    assert run.summary["status"] == "completed"
    return run


def ask_prometheus(query, *labels):
    with urlopen(f"http://127.0.0.1:9090/api/v1/query?{urlencode({'query': query})}") as answer:
        series = json.load(answer)["data"]["result"]
    return {tuple(s["metric"][label] for label in labels): float(s["value"][1]) for s in series}


def private_table(path, owner):
    features = np.random.default_rng(0).normal(size=(300, 12))
    table = pd.DataFrame(features).add_prefix("x")
    table.assign(**{"$HOME's": np.where(features[:, 0] > 0, "up", "down")}).to_csv(
        path, index=False
    )
    path.chmod(0o600)
    os.chown(path, owner.stat().st_uid, -1)
    return path


def test_a_bare_up_trains_is_scraped_and_can_be_repeated(clone, compose, docker, tmp_path):
    compose("up", "--detach")
    run = finish(compose, clone)
    assert run.summary["framework"] == "splitfed"
    assert len(compose("ps", "--all", "--quiet").split()) == 11 + 1
    assert {path.stat().st_uid for path in clone.glob("runs/**/*")} == {clone.stat().st_uid}
    local = gradwire.run(framework="splitfed", out=tmp_path / "local", quiet=True)
    assert run.summary["model_sha256"] == local.summary["model_sha256"]

    assert list(ask_prometheus("max_over_time(up[1h])", "instance").values()) == [1] * 11
    for count in ("socket_bytes", "payload_bytes"):
        scraped = ask_prometheus(
            f"last_over_time(gradwire_{count}_total[1h])", "sender", "receiver"
        )
        recorded = run.traffic.groupby(["sender", "receiver"])[count].sum()
        assert {link: n for link, n in scraped.items() if n} == recorded[recorded > 0].to_dict()

    compose("cp", "orchestrator:/keys", tmp_path / "keys")
    keys = json.loads((tmp_path / "keys/coordinator.json").read_text())
    shown = compose("logs") + docker("inspect", *compose("ps", "--all", "--quiet").split())
    assert keys["node_secret"] not in shown
    assert keys["server_secret"] not in shown
    visible = compose(
        "run", "--rm", "--no-deps", "--entrypoint=find", "node-0", "/keys", "-type", "f"
    )
    assert visible.split() == ["/keys/token"]
    held = compose("run", "--rm", "--no-deps", "--entrypoint=cat", "node-0", "/keys/token")
    assert held == (tmp_path / "keys/nodes/token").read_text()

    # Again, by every variable, and with containers to spare.
    (clone / "mine.yaml").write_text('{framework: gossip, nodes: 4, data: {label: "$HOME\'s"}}')
    data = private_table(tmp_path / "my flows.csv", clone)
    variables = {"experiment": "mine.yaml", "graph": "star", "data": data, "settings": "rounds=2"}
    compose("up", "--detach", **variables)
    again = finish(compose, clone, **variables)
    settings = ["topology.kind=star", f"data.path={data}", "rounds=2"]
    local = gradwire.run(clone / "mine.yaml", *settings, out=tmp_path / "again", quiet=True)
    assert again.summary["model_sha256"] == local.summary["model_sha256"]
    assert len(list((clone / "runs").iterdir())) == 2


def test_one_variable_opens_the_testbed_to_edge_machines(clone, compose, address, tmp_path, train):
    variables = {"edge": address, "settings": " ".join(words(SMALL | {"nodes": 2}))}
    compose("up", "--detach", **variables)
    compose("cp", "orchestrator:/keys/nodes/token", tmp_path / "token", **variables)
    join = ["join", f"{address}:7070", "--token-file", tmp_path / "token"]
    with ExitStack() as stack:
        for machine in [stack.enter_context(started(*join)) for _ in range(2)]:
            _, errors = machine.communicate()
            assert machine.returncode == 0, errors
    run = finish(compose, clone, **variables)
    assert (
        run.summary["model_sha256"] == train(framework="splitfed", nodes=2).summary["model_sha256"]
    )


def test_an_export_runs_outside_the_checkout(project, compose, docker, image, tmp_path, train):
    data = private_table(tmp_path / "$cost flows.csv", project)
    settings = {"framework": "federated", "nodes": 2, "data.path": data, "data.label": "$HOME's"}
    (tmp_path / "my $net.py").write_text(
        "from torch.nn import *\ndef f(n, c): return Sequential(Linear(n, 9), Linear(9, c))"
    )
    settings |= {
        "model.name": f"{tmp_path}/my $net.py:f",
        "data.test_path": shutil.copy(data, tmp_path / "test.csv"),
        "data.duplicates": "keep",
    }
    os.chown(tmp_path / "test.csv", project.stat().st_uid, -1)
    limits = {"cpus": [0.75, 1], "memory": "1GiB"}
    text = gradwire.export("compose", SMALL, settings, limits=limits, image=image)
    (project / "compose.yaml").write_text(text)
    compose("up", "--detach")
    run = finish(compose, project)
    assert run.summary["model_sha256"] == train(settings).summary["model_sha256"]
    node = compose("ps", "--all", "--quiet", "node-0").strip()
    applied = docker("inspect", "--format={{.HostConfig.NanoCpus}} {{.HostConfig.Memory}}", node)
    assert applied == f"750000000 {1 << 30}"


def test_a_testbed_survives_faults_and_is_resumed(clone, compose):
    faults = "faults=[{who:\\ aggregator,round:\\ 1}] dropout.mode=kill dropout.rate=0.5"
    settings = f"{' '.join(words(TINY | {'nodes': 2}))} {faults} checkpoints.every=1"
    compose("up", "--detach", settings=settings)
    run = finish(compose, clone, settings=settings)
    assert list(run.rounds.active) == [1, 1, 1]
    assert times(run.folder, "aggregator", "returned") == 1

    longer = {"settings": "rounds=4", "resume": run.folder.relative_to(clone)}
    compose("up", "--detach", **longer)
    assert list(finish(compose, clone, **longer).rounds["round"]) == [1, 2, 3, 4]
    assert (3, "", "resumed") in events(run.folder)


def test_a_container_that_is_killed_shows_in_prometheus_and_the_report(clone, compose):
    settings = " ".join(words(TINY | {"nodes": 2, "rounds": 100_000}))
    compose("up", "--detach", settings=settings)
    [folder] = wait_until(lambda: [p.parent for p in clone.glob("runs/*/rounds.csv")])
    down = f'up{{folder="{folder.name}"}} == 0'
    wait_until(lambda: len(ask_prometheus("up == 1", "instance")) == 5)
    compose("kill", "node-1", settings=settings)
    assert list(wait_until(lambda: ask_prometheus(down, "instance"))) == [("node-1",)]
    compose("restart", "--no-deps", "node-1", settings=settings)
    wait_until(lambda: times(folder, "node-1", "returned"))
    compose("stop", "orchestrator", settings=settings)
    assert gradwire.Run(folder).summary["status"] == "interrupted"
    assert "node-1 was lost in" in (folder / "report.html").read_text()
