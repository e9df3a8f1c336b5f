"""`--on docker`, for real."""

import json
import os
import signal
from pathlib import Path

import pytest

import gradwire
from support import (
    NETWORKED,
    SMALL,
    TINY,
    command,
    rounds_recorded,
    started,
    times,
    wait_until,
    words,
)

pytestmark = pytest.mark.timeout(1800)  # the first build downloads torch

ENDLESS = words(SMALL | {"nodes": 2, "rounds": 100_000})
REPEATABLE = ["framework", "status", "model_sha256", "payload_bytes"]


def running(docker):
    found = docker("ps", "--quiet", "--filter=label=gradwire.network").split()
    containers = json.loads(docker("inspect", *found)) if found else []
    return {container["Name"].split("-", 2)[2]: container for container in containers}


def test_every_framework_gives_the_local_model(inventory, tmp_path):
    local, contained = (
        gradwire.compare(SMALL, on=on, out=tmp_path / on, quiet=True) for on in ("local", "docker")
    )
    assert list(contained.results.status) == ["completed"] * 6
    assert contained.results[REPEATABLE].equals(local.results[REPEATABLE])
    traffic = contained.runs["gossip"].traffic
    assert traffic.socket_bytes.sum() > traffic.payload_bytes.sum() > 0


def test_gossip_on_a_random_graph_and_at_an_advertised_address(inventory, address, image, train):
    settings = {"framework": "gossip", "nodes": 5, "topology": {"kind": "random", "degree": 2}}
    contained = train(settings, on="docker", image=image, advertise=address)
    assert contained.summary["model_sha256"] == train(settings).summary["model_sha256"]
    assert contained.traffic.socket_bytes.sum() > contained.traffic.payload_bytes.sum() > 0
    assert "joined a gossip run as node-4" in (contained.folder / "logs/node-4.log").read_text()


def test_limits_apply_and_a_lost_container_is_started_again(inventory, docker, image, tmp_path):
    options = ["--on=docker", f"--image={image}", f"--out={tmp_path}"]
    with started(
        "run", *ENDLESS, "limits.cpus=[0.75,1]", "limits.memory=1GiB", *options, "--quiet"
    ) as run:
        wait_until(lambda: rounds_recorded(tmp_path), seconds=300)
        containers = running(docker)
        hosts = {name: container["HostConfig"] for name, container in containers.items()}
        assert {name: (host["NanoCpus"], host["Memory"]) for name, host in hosts.items()} == {
            "aggregator": (0, 0),
            "node-0": (750_000_000, 1 << 30),
            "node-1": (1_000_000_000, 1 << 30),
        }
        [network] = containers["node-0"]["NetworkSettings"]["Networks"]
        [described] = json.loads(docker("network", "inspect", network))
        [listening] = {c.laddr.ip for c in run.net_connections() if c.status == "LISTEN"}
        assert listening.removeprefix("::ffff:") == described["IPAM"]["Config"][0]["Gateway"]
        assert described["Internal"]
        docker("kill", containers["node-1"]["Id"])
        wait_until(lambda: times(tmp_path, "node-1", "returned"))
        assert running(docker)["node-1"]["Id"] != containers["node-1"]["Id"]
        docker("pause", containers["node-0"]["Id"])
        wait_until(lambda: times(tmp_path, "node-0", "lost"))
        docker("unpause", containers["node-0"]["Id"])
        wait_until(lambda: times(tmp_path, "node-0", "returned"))
        run.terminate()
        run.wait()


@pytest.mark.parametrize("framework", NETWORKED)
def test_containers_are_killed_frozen_and_cut_off_on_schedule(inventory, image, train, framework):
    modes = ["kill", "hang", "disconnect"]
    faults = [{"who": n % 2, "round": n + 1, "mode": mode} for n, mode in enumerate(modes)]
    settings = {"nodes": 3, "rounds": 4, "dropout.rate": 0, "liveness.timeout": 4}
    run = train(TINY, settings, framework=framework, faults=faults, on="docker", image=image)
    assert list(run.rounds.lost.fillna("")) == ["node-0", "node-1", "node-0", ""]
    assert list(run.rounds.active) == [2, 2, 2, 3]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
@pytest.mark.parametrize("moment", ["logs/node-1.log", "rounds.csv"], ids=["starting", "training"])
def test_nothing_outlives_the_orchestrator(inventory, image, tmp_path, ending, moment):
    before = inventory()
    options = ["--on=docker", f"--image={image}", f"--out={tmp_path}"]
    with started("run", *ENDLESS, *options, start_new_session=True) as run:
        wait_until((tmp_path / moment).exists, seconds=300)
        os.killpg(run.pid, ending)  # as a terminal does
        run.wait()
        if ending == signal.SIGINT:
            assert (run.returncode, inventory()) == (1, before)
        wait_until(lambda: inventory() == before)


def test_any_user_finds_the_loops_compiled(inventory, docker, image):
    confined = ["--rm", "--read-only", "--tmpfs=/tmp", "--user=4242", "--network=none"]
    warm_up = "from gradwire_core.models.kernels import warm_up; warm_up()"
    script = f"gradwire --version && NUMBA_DEBUG_CACHE=1 python -c '{warm_up}'"
    said = docker("run", *confined, "--entrypoint=sh", image, "-c", script)
    assert "data loaded" in said
    assert "data saved" not in said


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("device=cuda", "CPU-only"),
        ("limits.cpus=5000", "cores"),
        ("--image=Not An Image", "--image"),
        ("--advertise=127.0.0.1", "that container"),
    ],
)
def test_bad_input_starts_nothing(inventory, tmp_path, argument, complaint):
    refused = command("run", *words(SMALL), argument, "--on=docker", cwd=tmp_path)
    assert refused.returncode == 2
    assert complaint in refused.stderr
    assert not list(tmp_path.iterdir())


def test_no_docker_is_bad_input(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(gradwire.InputError, match="needs Docker"):
        gradwire.run(on="docker", out=tmp_path / "run")


def test_plugins_run_in_containers(inventory, image, train):
    examples = Path(__file__).parents[2] / "examples"
    settings = TINY | {"nodes": 2, "framework": "splitfed"}
    settings["aggregation.algorithm"] = f"{examples}/median.py:median"
    settings["compression.activations"] = f"{examples}/eight_bits.py:EightBits"
    settings |= {"compression.gradients": "lossless", "compression.weights": "int4"}
    contained = train(settings, on="docker", image=image)
    assert contained.summary["model_sha256"] == train(settings).summary["model_sha256"]
