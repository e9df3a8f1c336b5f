"""What needs no engine: the generated text, and the meaning of the variables."""

from pathlib import Path

import pytest
import yaml

import gradwire
from gradwire.deploy.compose_entry import standing_arguments
from gradwire.deploy.image import USER
from gradwire.launch.standby import ENVIRONMENT
from gradwire.settings.layers import Layers

ROOT = Path(__file__).parents[2]


def services(*arguments, **options):
    return yaml.safe_load(gradwire.export("compose", *arguments, **options))["services"]


def standing(**variables):
    named = {f"GRADWIRE_{name.upper()}": text for name, text in variables.items()}
    return Layers.parse(standing_arguments(named)).experiment()


def test_the_root_file_comes_from_the_generator():
    expected = (ROOT / "docker-compose.yml").read_text()
    assert gradwire.export("compose") == expected, "run `make compose`"


def test_the_image_agrees_with_the_code():
    words = (ROOT / "deploy/Dockerfile").read_text().split()
    assert f"{USER}:{USER}" in words
    for name in ("THP_MEM_ALLOC_ENABLE", "GLIBC_TUNABLES"):
        assert f"{name}={ENVIRONMENT[name]}" in words


def test_the_standing_testbed_is_closed_and_checks_its_health():
    testbed = services()
    assert len(testbed) == 11 + 2
    assert [name for name, service in testbed.items() if "build" in service] == ["orchestrator"]
    for service in testbed.values():
        assert service["healthcheck"]["test"]
        assert "docker.sock" not in str(service)
        for port in service.get("ports", []):
            assert port.startswith(("127.0.0.1:", "${GRADWIRE_EDGE:-127.0.0.1}:"))


def test_an_export_has_the_experiments_participants_and_limits():
    limits = {"cpus": [0.5, 1], "memory": "1GiB"}
    testbed = services(framework="split", nodes=2, limits=limits, image="example/gradwire:1")
    assert [*testbed] == ["orchestrator", "backend", "node-0", "node-1", "prometheus", "grafana"]
    assert [testbed[node]["cpus"] for node in ("node-0", "node-1")] == [0.5, 1]
    assert testbed["node-1"]["mem_limit"] == 1 << 30
    assert "mem_limit" not in testbed["backend"]
    assert "build" not in testbed["orchestrator"]
    assert testbed["node-0"]["image"] == "example/gradwire:1"


@pytest.mark.parametrize("label", ["null", "[a]", "it's ${HOME} $x", 'é: "#\n😀'])
def test_an_export_keeps_every_setting(label):
    settings = {"framework": "gossip", "seed": 3, "data.label": label, "train.lr": 1e-5}
    command = services(settings)["orchestrator"]["command"]
    assert not any("$" in argument.replace("$$", "") for argument in command)
    read = Layers.parse([argument.replace("$$", "$") for argument in command])
    assert read.experiment() == Layers.parse([settings]).experiment()


def test_a_glob_is_mounted_by_its_folder(tmp_path):
    (tmp_path / "monday.csv").touch()
    orchestrator = services(f"data.path={tmp_path}/*.csv")["orchestrator"]
    [mount] = [volume for volume in orchestrator["volumes"] if isinstance(volume, dict)]
    assert (mount["source"], mount["read_only"]) == (str(tmp_path), True)
    assert Layers.parse(orchestrator["command"]).experiment().data.path == Path(
        mount["target"], "*.csv"
    )


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [("device=cuda", "CPU-only"), ("data.path=absent.csv", "no file"), ("nids", "needs a value")],
)
def test_an_export_refuses_what_could_not_run(argument, complaint):
    with pytest.raises(gradwire.InputError, match=complaint):
        gradwire.export("compose", argument)


def test_only_variables_that_are_set_override_the_experiment():
    assert standing().framework == "splitfed"
    edge = Layers.parse(["edge"]).experiment()
    assert standing(experiment="edge", framework="", graph="", data="") == edge
    chosen = standing(experiment="edge", framework="gossip", graph="ring", settings="rounds=2")
    assert (chosen.framework, chosen.topology.kind, chosen.rounds) == ("gossip", "ring", 2)
    assert chosen.nodes == edge.nodes


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"settings": "nodes=9"}, "export compose"),
        ({"settings": "limits.cpus=1"}, "export compose"),
        ({"settings": "data.label='x"}, "cannot be read"),
        ({"experiment": "nids"}, "data.path needs a value"),
        ({"experiment": "/home/me/mine.yaml"}, "relative path"),
    ],
)
def test_the_standing_testbed_refuses_what_it_would_wait_for_or_ignore(variables, complaint):
    with pytest.raises(gradwire.InputError, match=complaint):
        standing(**variables)


def test_any_number_of_edge_machines_may_join():
    assert standing(settings="nodes=20", edge="192.0.2.1").nodes == 20
