"""What needs no cluster."""

import pytest
import yaml

import gradwire
from gradwire.deploy.image import DEFAULT_IMAGE
from gradwire.launch.kubernetes import _failure
from gradwire.settings.layers import Layers
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS


def exported(kind, *arguments, **settings):
    manifests = yaml.safe_load_all(gradwire.export("kubernetes", *arguments, **settings))
    return {
        one["metadata"]["name"].removeprefix("gradwire-"): one
        for one in manifests
        if one["kind"] == kind
    }


def pods(*arguments, **settings):
    jobs = exported("Job", *arguments, **settings)
    return {name: job["spec"]["template"]["spec"] for name, job in jobs.items()}


def settings_in_cluster(*arguments):
    return yaml.safe_load(
        exported("ConfigMap", *arguments)["orchestrator"]["data"]["experiment.yaml"]
    )


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_there_is_a_pod_for_each_participant(framework):
    jobs = exported("Job", framework=framework, nodes=100)
    counts = {name: job["spec"]["parallelism"] for name, job in jobs.items()}
    parts = FRAMEWORKS[framework]
    single = dict.fromkeys(["orchestrator", *parts.servers], 1)
    assert counts == single | {"node": 1 if parts.pooled else 100}


def test_each_role_mounts_only_its_own_secret():
    mounted = {
        name: [
            item["key"] for v in pod["volumes"] if "secret" in v for item in v["secret"]["items"]
        ]
        for name, pod in pods(framework="splitfed").items()
        if not pod["automountServiceAccountToken"]
    }
    assert mounted == {
        "orchestrator": ["coordinator.json"],
        "aggregator": ["server-token"],
        "backend": ["server-token"],
        "node": ["node-token"],
    }
    assert exported("Secret") == {}


def test_limits_bind_the_nodes_alone():
    shared = pods("limits.cpus=0.5")
    assert "limits" not in shared["aggregator"]["containers"][0]["resources"]
    assert shared["node"]["containers"][0]["resources"] == {
        "requests": {"cpu": "500m", "memory": "512Mi"},
        "limits": {"cpu": "500m"},
    }


def test_nodes_with_different_limits_get_a_job_each():
    each = pods("nodes=2", "limits.cpus=2", "limits.memory=[300MiB, 1GiB]")
    for name, memory in [("node-0", 300 << 20), ("node-1", 1 << 30)]:
        [container] = each[name]["containers"]
        assert f"--name={name}" in container["args"]
        wanted = {"cpu": "2000m", "memory": str(memory)}
        assert container["resources"] == {"requests": wanted, "limits": wanted}


@pytest.mark.parametrize(("image", "expected"), [(None, DEFAULT_IMAGE), ("mine:2", "mine:2")])
def test_every_pod_has_the_image(image, expected):
    specs = [*pods(image=image).values(), exported("Pod", image=image)["files"]["spec"]]
    assert {spec["containers"][0]["image"] for spec in specs} == {expected}


def test_the_cluster_gets_the_same_experiment():
    arguments = ["nids", "data.path=null", "framework=gossip", "limits.memory=1GiB"]
    inside = Layers.parse([settings_in_cluster(*arguments)])
    assert inside.experiment() == Layers.parse(arguments).experiment()


@pytest.mark.parametrize(
    ("path", "copied", "inside"),
    [
        ("/sets/flows.csv", "/sets/flows.csv", "/files/flows.csv"),
        ("/sets/cic", "/sets/cic", "/files/cic"),
        ("/sets/cic/*/day?.csv", "/sets/cic", "/files/cic/*/day?.csv"),
    ],
)
def test_the_data_is_read_where_it_is_copied_to(path, copied, inside):
    text = gradwire.export("kubernetes", f"data.path={path}")
    assert f"#   kubectl cp {copied} gradwire-files:/files/\n" in text
    assert settings_in_cluster(f"data.path={path}")["data"]["path"] == inside


def test_a_gpu_is_refused():
    with pytest.raises(InputError, match="no GPU"):
        gradwire.export("kubernetes", device="cuda")


@pytest.mark.parametrize(
    ("advertise", "kubectl", "message"),
    [
        (None, None, "needs --advertise"),
        ("localhost", None, "is the pod itself"),
        ("0.0.0.0:7070", None, "is the pod itself"),
        ("desk", None, "needs kubectl on the PATH"),
        (
            "desk",
            "echo no context >&2; exit 1",
            "needs a cluster. kubectl config failed: no context",
        ),
    ],
)
def test_a_run_that_cannot_begin_is_refused(tmp_path, monkeypatch, advertise, kubectl, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    if kubectl:
        (tmp_path / "kubectl").write_text(f"#!/bin/sh\n{kubectl}\n")
        (tmp_path / "kubectl").chmod(0o755)
    with pytest.raises(InputError, match=message):
        gradwire.run(on="kubernetes", advertise=advertise, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"running": {}}, None),
        ({"waiting": {"reason": "ContainerCreating"}}, None),
        ({"waiting": {"reason": "ErrImagePull"}}, None),  # it is tried again
        ({"waiting": {"reason": "InvalidImageName"}}, "cannot start: InvalidImageName"),
        ({"terminated": {"reason": "OOMKilled"}}, "ended before the run began: OOMKilled"),
    ],
)
def test_only_a_hopeless_pod_ends_the_wait(state, cause):
    assert _failure({"phase": "Pending", "containerStatuses": [{"state": state}]}) == cause
