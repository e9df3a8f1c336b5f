"""What is said of a setting, against what it does to a real run."""

import pytest
import yaml

from gradwire.settings.layers import Layers
from gradwire.settings.relevance import idle_settings, why_idle
from gradwire.settings.sources import SETTINGS
from gradwire_core.frameworks import FRAMEWORKS
from support import SMALL, command, words

BASE = SMALL | {"nodes": 6, "data.rows": 300, "train.batch_size": 8, "rounds": 2}
CHANGES = {
    "nodes": 5,
    "rounds": 1,
    "seed": 1,
    "dropout.rate": 0,
    "dropout.mode": "disconnect",
    "data.rows": 200,
    "data.task": "binary",
    "data.benign": "SlowDoS",
    "data.sample": 0.8,
    "data.families": {"DoS": ["*Flood"]},
    "data.drop": ["hops"],
    "data.test": 0.3,
    "data.validation": 0.2,
    "data.scaler": "minmax",
    "data.oversample": True,
    "data.partition": "skewed",
    "data.alpha": 5,
    "model.name": "small-mlp",
    "model.cut": "pool",
    "model.handoff": "auto",
    "train.batch_size": 7,
    "train.lr": 0.01,
    "train.local_epochs": 2,
    "train.l2": 0.1,
    "train.optimizer": "sgd",
    "train.class_weights": "none",
    "model.kernels": "plain",
    "aggregation.algorithm": "fedprox",
    "aggregation.every": 2,
    "aggregation.mu": 1,
    "aggregation.tolerate": 2,
    "aggregation.clip": 0.1,
    "aggregation.server_lr": 0.5,
    "aggregation.momentum": 0.5,
    "aggregation.beta2": 0.5,
    "aggregation.tau": 0.5,
    "aggregation.backend": "per-node",
    "aggregation.mixing": "sequential",
    "topology.kind": "complete",
    "topology.degree": 3,
    "topology.rewire": 0.9,
    "gossip.clock": "free",
    "gossip.exchanges": 2,
    "gossip.period": 0.1,
    "gossip.alpha": 0.9,
    "gossip.merge": "replace",
    "gossip.share": 0.5,
    "gossip.tokens": True,
    "gossip.token_threshold": 1,
    "gossip.token_capacity": 10,
    **{f"compression.{role}": "int8" for role in ("activations", "gradients", "weights")},
    "compression.downloads": "int4",
    "compression.share": 0.5,
    "adversary.nodes": 1,
    "adversary.attack": "noise",
    "adversary.scale": 2,
    "privacy.delta": 1e-6,
    "privacy.clip": 2,
    "privacy.activation_noise": 1,
    "evaluation.every": 2,
    "evaluation.models": 1,
    "evaluation.target": 1e-9,
}
# These act on time, on faults, on a user's file or only now and then. Other tests show that.
ELSEWHERE = (
    *("framework", "faults", "liveness.", "checkpoints.", "network.", "device.", "threads."),
    *("limits.", "topology.edges", "train.patience", "privacy.epsilon", "privacy.disclosure"),
    *("data.path", "data.test_path", "data.columns", "data.label", "data.keep", "data.time_"),
    *("data.duplicates", "data.incomplete", "data.node_column"),
)


def changes_in(framework, idle):
    changes = CHANGES | {"train.reset_optimizer": not FRAMEWORKS[framework].resets_optimizer}
    return {
        name: value
        for name, value in changes.items()
        if idle == bool(why_idle(name, Layers.parse([BASE, {name: value}]).experiment(framework)))
    }


def outcome(run):
    figures = [run.summary[n] for n in ("model_sha256", "payload_bytes", "rounds_to_target")]
    return figures, run.rounds[["loss", "lost"]].to_csv()


def test_every_setting_is_tried():
    untried = SETTINGS.keys() - CHANGES.keys() - {"train.reset_optimizer"}
    assert [name for name in untried if not name.startswith(ELSEWHERE)] == []


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_settings_that_are_called_idle_change_nothing(train, caplog, framework):
    idle = changes_in(framework, idle=True)
    plain = train(BASE, framework=framework)
    assert outcome(train(BASE, idle, framework=framework)) == outcome(plain)
    assert "aggregation.tau has no effect here" in caplog.text


@pytest.mark.soak
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_other_setting_changes_the_outcome(train, framework):
    plain, counting = outcome(train(BASE, framework=framework)), changes_in(framework, idle=False)
    runs = {name: train(BASE, {name: v}, framework=framework) for name, v in counting.items()}
    assert [name for name, run in runs.items() if outcome(run) == plain] == []


def test_a_quiet_run_warns_of_them_in_its_file_too(tmp_path):
    (tmp_path / "e.yaml").write_text(
        "topology: {kind: star}\ngossip: {exchanges: 3}\n"
        "per_framework: {federated: {model: {cut: pool}}, split: {gossip: {share: 0.5}}}"
    )
    small = [*words(SMALL), "rounds=1", "--quiet"]
    done = command("run", "e.yaml", *small, "aggregation.mu=0.01", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "")
    named = [line.split()[1] for line in done.stderr.splitlines()]
    assert named == ["topology.kind", "model.cut", "aggregation.mu"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_neither_a_packaged_experiment_nor_a_record_of_defaults_is_judged(tmp_path, framework):
    record = Layers.parse([{"framework": framework}]).experiment().resolved()
    (tmp_path / "experiment.yaml").write_text(yaml.safe_dump(record))
    for arguments in ([tmp_path / "experiment.yaml"], ["nids", "data.path=flows.csv"]):
        layers = Layers.parse(arguments)
        assert idle_settings(layers, [layers.experiment(framework)]) == {}


def test_a_comparison_needs_a_setting_to_count_in_only_one_framework():
    layers = Layers.parse(["topology.kind=star", "aggregation.mu=1", "rounds=2"])
    assert list(idle_settings(layers, [*map(layers.experiment, FRAMEWORKS)])) == ["aggregation.mu"]
