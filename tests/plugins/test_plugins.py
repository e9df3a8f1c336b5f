import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from torch.nn import functional

import gradwire
from gradwire_core.frameworks import FRAMEWORKS
from gradwire_core.learning.loss import class_weights, weighted_loss
from support import NETWORKED, TINY, assert_same_weights, final_models, read_until

EXAMPLES = Path(__file__).parents[2] / "examples"
CODEC = f"{EXAMPLES}/eight_bits.py:EightBits"


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    subprocess.run([sys.executable, EXAMPLES / "digits.py"], cwd=folder, check=True)
    return {"data.path": folder / "digits.csv", "model.name": f"{EXAMPLES}/digits.py:build"}


@pytest.fixture
def written(tmp_path):
    def write(body, name="mine.py"):
        (tmp_path / name).write_text(f"import torch\nfrom torch import nn\n{body}\n")
        return f"{tmp_path / name}:f"

    return write


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_an_image_model_with_batch_norm_learns_in_every_framework(train, digits, framework):
    # 1,293 training rows leave a shard of 323 a last batch of one row.
    run = train(
        digits, {"train": {"batch_size": 23, "lr": 0.005}, "rounds": 6}, framework=framework
    )
    assert run.summary["accuracy"] > 0.8
    assert run.summary["payload_bytes"] == run.summary["expected_payload_bytes"]
    for model in final_models(run):
        assert model["block1.1.num_batches_tracked"].dtype == torch.int64
        assert model["block1.1.num_batches_tracked"] > 20
        assert model["dense.2.running_mean"].abs().max() > 0.01


@pytest.mark.parametrize("cut", ["block1", "block2", "dense"])
def test_wherever_it_is_cut_one_node_learns_what_the_whole_model_does(train, digits, cut):
    alone = {"nodes": 1, "rounds": 1, "train.optimizer": "sgd", "train.lr": 0.01}
    whole = train(digits, alone, framework="centralized")
    halves = train(digits, alone, f"model.cut={cut}", framework="splitfed")
    torch.testing.assert_close(final_models(halves), final_models(whole))


def test_a_rule_gets_the_nodes_models_and_its_answer_is_the_global_one(train):
    once = TINY | {"nodes": 3, "rounds": 1}
    rule = train(once, f"aggregation.algorithm={EXAMPLES}/median.py:median")
    silent = {"tokens": True}  # a token account sends nothing at first
    own = final_models(train(once, framework="gossip", gossip=silent))
    expected = {name: torch.tensor(np.median([m[name] for m in own], axis=0)) for name in own[0]}
    assert_same_weights(final_models(rule)[0], expected)


def test_between_peers_a_rule_is_the_built_in_one_of_its_kind(train):
    peers = TINY | {"framework": "decentralized-splitfed", "nodes": 5, "dropout.rate": 0}
    own, built_in, plain = (
        final_models(train(peers, f"aggregation.algorithm={rule}"))
        for rule in (f"{EXAMPLES}/median.py:median", "median", "fedavg")
    )
    torch.testing.assert_close(own, built_in)
    assert not own[0]["dense1.0.weight"].allclose(plain[0]["dense1.0.weight"])


def test_a_server_of_your_own_sees_the_last_model_and_the_settings(train):
    once = TINY | {"aggregation.server_lr": 0.5}
    own = train(once, f"aggregation.algorithm={EXAMPLES}/cautious.py:CAUTIOUS")
    built_in = train(once, "aggregation.algorithm=fedavgm", "aggregation.momentum=0")
    torch.testing.assert_close(final_models(own), final_models(built_in))


@pytest.mark.parametrize("framework", ["federated", "decentralized-splitfed"])
def test_a_rule_that_fails_later_ends_the_run_and_is_not_started_afresh(train, written, framework):
    rule = written(
        "import sys\nseen = []\ndef f(updates):\n"
        "    seen.append('supervisor' in sys.orig_argv[-1])\n"
        "    assert sum(seen) < 2, 'the second round'\n"
        "    return updates[0].tensors"
    )
    with pytest.raises(gradwire.RunError, match=r"in the plug-in .*line 7: .*the second round"):
        train(TINY, {"aggregation.algorithm": rule, "dropout.rate": 0}, framework=framework)


def test_serve_takes_a_model_that_is_made_for_one_width(serve, digits):
    _, line = serve(digits)
    assert line[-2:] == ["--allow-plugin", "digits.py"]


@pytest.mark.parametrize("framework", NETWORKED)
def test_a_codec_shrinks_what_crosses_the_wire(train, framework):
    roles = dict.fromkeys(["activations", "gradients", "weights"], CODEC)
    plain, coded = (train(framework=framework, compression=c).summary for c in ({}, roles))
    assert coded["payload_bytes"] == coded["expected_payload_bytes"]
    assert coded["payload_bytes"] == pytest.approx(plain["payload_bytes"] / 4, rel=0.02)
    assert coded["loss"] == pytest.approx(plain["loss"], rel=0.05)
    assert coded["model_sha256"] != plain["model_sha256"]


def test_a_partition_deals_the_rows(train):
    shards = train(TINY, f"data.partition={EXAMPLES}/uneven.py:uneven").summary["shards"]
    assert [sum(counts) for counts in shards.values()] == pytest.approx([29, 58, 86, 115], abs=2)


def test_layers_that_work_in_place_or_view_their_input_can_follow_the_cut(train, written):
    model = written(
        "class View(nn.Module):\n"
        "    def forward(self, x): return x.view(len(x), -1)\n"
        "def f(n, c):\n"
        "    relu = nn.ReLU(inplace=True)\n"
        "    first = nn.Sequential(nn.Unflatten(1, (1, n)), nn.Conv1d(1, 16, 3))\n"
        "    return nn.Sequential(first, relu, View(), nn.LazyLinear(8), relu, nn.Linear(8, c))"
    )
    for cut in "014":
        assert train(framework="split", model={"name": model, "cut": cut}).summary["rounds"] == 3


@pytest.mark.parametrize(
    ("setting", "body", "complaint"),
    [
        ("model.name", "g = 1", "defines no f"),
        ("model.name", "def f(:", "SyntaxError"),
        ("model.name", "import nothing_there", "line 3: ModuleNotFoundError"),
        ("model.name", "def f(n, c): return nn.Linear(n, c)", "must return an nn.Sequential"),
        ("model.name", "def f(n, c): return nn.Sequential(nn.Linear(n, 2))", r"so \(2, 6\)"),
        ("model.name", "def f(n, c): return nn.Sequential(nn.Linear(5, c))", "rows of 18 features"),
        ("model.name", "def f(n, c): return nn.Sequential(nn.Linear(n, c))", "cannot be cut"),
        ("compression.weights", "class f: pass", "no attribute 'encode'"),
        (
            "compression.gradients",
            "class f:\n def encode(s, t): return {'a': 1}",
            "must be tensors",
        ),
        ("data.partition", "def f(deck): return deck.labels * 99", "from 0 to 3"),
        ("data.partition", "def f(deck): return 1 / 0", "line 3: ZeroDivisionError"),
        ("aggregation.algorithm", "def f(updates): pass", "must return a dict with a torch"),
        ("aggregation.algorithm", "def f(u): return {n: t / 0 for n, t in u[0][0].items()}", "nan"),
        ("aggregation.algorithm", "def ff(updates): pass", "did you mean ff"),
        ("aggregation.algorithm", "f = 3", "not callable"),
    ],
)
def test_a_faulty_plugin_is_refused_before_anything_starts(
    train, written, setting, body, complaint
):
    with pytest.raises(gradwire.InputError, match=complaint):
        train({setting: written(body)}, framework="splitfed")


def test_a_run_keeps_its_own_copy_and_will_not_resume_with_another(train, tmp_path):
    rule = Path(shutil.copy(EXAMPLES / "median.py", tmp_path))
    first = train(TINY, f"aggregation.algorithm={rule}:median")
    rule.write_text(rule.read_text().replace("median(0)", "max(0)"))
    with pytest.raises(gradwire.InputError, match=r"aggregation.algorithm was median \(SHA"):
        gradwire.run(f"aggregation.algorithm={rule}:median", out=first.folder, resume=True)
    moved = first.folder.rename(tmp_path / "moved")
    settings = yaml.safe_load((moved / "experiment.yaml").read_text())
    assert settings["aggregation"]["algorithm"] == "plugins/median.py:median"
    again = gradwire.run(moved / "experiment.yaml", out=tmp_path / "again", quiet=True)
    assert again.summary["model_sha256"] == first.summary["model_sha256"]


def test_an_edge_machine_runs_only_a_copy_that_its_operator_allowed(
    serve, background, train, tmp_path
):
    settings = TINY | {"nodes": 1, "compression.weights": CODEC}
    server, line = serve(settings)
    assert line[-2:] == ["--allow-plugin", "eight_bits.py"]
    for wrong in ([], [EXAMPLES / "median.py"]):
        with pytest.raises(gradwire.InputError, match=r"eight_bits.py: pass --allow-plugin"):
            gradwire.join(line[1], token=line[3], allow_plugins=wrong)
    shutil.copy(EXAMPLES / "eight_bits.py", tmp_path)
    background(*line, cwd=tmp_path)
    read_until(server, "The report is")
    served = gradwire.Run(tmp_path / "served").summary
    assert served["model_sha256"] == train(settings).summary["model_sha256"]


def test_a_strangers_run_folder_is_not_executed_unasked(train, digits, tmp_path, monkeypatch):
    run = train(digits, rounds=1)
    gradwire.predict(run.folder, digits["data.path"], out=tmp_path / "own.csv")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "someone else"))
    with pytest.raises(gradwire.InputError, match="--allow-plugin"):
        gradwire.predict(run.folder, digits["data.path"], out=tmp_path / "refused.csv")
    allowed = {"allow_plugins": [EXAMPLES / "digits.py"], "out": tmp_path / "allowed.csv"}
    gradwire.predict(run.folder, digits["data.path"], **allowed)
    assert (tmp_path / "allowed.csv").read_text() == (tmp_path / "own.csv").read_text()


def test_a_model_of_100_megabytes_is_federated(train, written):
    model = written(
        "def f(n, c): return nn.Sequential(nn.Linear(n, 5000), nn.Linear(5000, 5000), "
        "nn.Linear(5000, c))"
    )
    light = {"nodes": 2, "rounds": 2, "data.rows": 60, "train": {"optimizer": "sgd"}}
    summary = train(light, model={"name": model}).summary
    assert summary["payload_bytes"] == 8 * 4 * summary["model"]["parameters"] > 800e6


def test_class_weights_are_scikit_learns_and_the_loss_is_torchs():
    from sklearn.utils.class_weight import compute_class_weight

    labels = torch.tensor([0] * 12 + [1] * 3 + [2])
    weights = class_weights(np.bincount(labels), "balanced")
    assert weights == pytest.approx(
        compute_class_weight("balanced", classes=np.arange(3), y=labels.numpy())
    )
    logits = torch.randn(16, 3, generator=torch.Generator().manual_seed(0))
    expected = functional.cross_entropy(logits, labels, torch.tensor(weights))
    torch.testing.assert_close(weighted_loss(weights)(logits, labels), expected)
    root = class_weights(np.bincount(labels), "sqrt")
    assert (root[1] / root[0], np.dot(root, [12, 3, 1])) == pytest.approx((2, 16))


def test_class_weights_reach_whoever_computes_the_loss(train):
    alone = {"nodes": 1, "rounds": 1, "train": {"optimizer": "sgd", "lr": 0.05}}
    [plain] = final_models(train(alone, "train.class_weights=none", framework="centralized"))
    [whole], [split], [peer] = (
        final_models(train(alone, "train.class_weights=balanced", framework=framework))
        for framework in ("centralized", "split", "gossip")
    )
    assert_same_weights(split, whole)
    assert_same_weights(peer, whole)
    assert not torch.allclose(whole["output.bias"], plain["output.bias"], atol=1e-3)


def test_each_participant_computes_on_the_threads_that_it_was_given(train, written):
    model = written(
        "class Counting(nn.Linear):\n"
        "    def forward(self, x):\n"
        "        self.threads.fill_(torch.get_num_threads())\n"
        "        return super().forward(x)\n"
        "def f(n, c):\n"
        "    layers = nn.Sequential(Counting(n, 4), Counting(4, c))\n"
        "    for layer in layers: layer.register_buffer('threads', torch.tensor(0))\n"
        "    return layers"
    )
    run = train("threads.backend=3", "dropout.rate=0", framework="split", model={"name": model})
    assert {(int(m["0.threads"]), int(m["1.threads"])) for m in final_models(run)} == {(1, 3)}
