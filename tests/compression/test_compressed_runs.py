from pathlib import Path

import pytest

import gradwire
from support import NETWORKED, TINY, final_models

ROLES = ("activations", "gradients", "weights")


def everywhere(codec):
    return {"compression": dict.fromkeys(ROLES, codec)}


@pytest.mark.parametrize("framework", NETWORKED)
def test_lossless_gives_the_same_model(train, framework):
    plain, coded = (train(c, framework=framework).summary for c in ({}, everywhere("lossless")))
    assert coded["model_sha256"] == plain["model_sha256"]
    least_gain = 1.6 if "split" in framework else 0.99
    assert plain["socket_bytes"] / coded["socket_bytes"] > least_gain


@pytest.mark.parametrize(
    "settings",
    [
        {"model.cut": "projection"},
        {"model.cut": "pool"},
        {"model.name": "beamforming-mlp"},
        {"model": {"cut": "conv2", "handoff": "conv1", "kernels": "plain"}},
        {"compression.activations": "int4"},
    ],
    ids=str,
)
def test_lossless_gradients_never_change_the_model(train, settings):
    plain, coded = (
        train(settings, framework="split", rounds=1, compression={"gradients": codec}).summary
        for codec in ("none", "lossless")
    )
    assert coded["model_sha256"] == plain["model_sha256"]


@pytest.mark.parametrize(
    ("framework", "codec"),
    [
        *zip(NETWORKED, ["fp16", "bf16", "int8", "int4", "topk"], strict=True),
        *zip(NETWORKED, ["topk", "int4", "topk", "topk", "int8"], strict=True),
    ],
)
def test_every_framework_learns_and_sends_what_was_planned(train, framework, codec):
    settings = everywhere(codec) | {"framework": framework, "model.handoff": "auto", "rounds": 6}
    settings["compression"]["share"] = 0.4
    run = train(settings)
    assert run.rounds.loss.iloc[-1] < 0.9 * run.rounds.loss.iloc[0]
    recorded = run.folder / "experiment.yaml"
    planned = gradwire.plan(recorded, settings, "model.cut=conv1", quiet=True)
    assert list(planned.payload_bytes) == [run.summary["payload_bytes"]]
    assert list(planned.flops_per_node) == [run.summary["flops_per_node"]]


def test_stochastic_rounding_repeats_with_the_seed(train):
    first, second = (train(everywhere("int4"), framework="splitfed").summary for _ in range(2))
    assert first["model_sha256"] == second["model_sha256"]


@pytest.mark.parametrize(
    "settings",
    [
        {"aggregation.algorithm": "scaffold", "compression.weights": "topk"},
        {"framework": "gossip", "gossip.share": 0.5, "compression.weights": "int8"},
    ],
    ids=str,
)
def test_codecs_combine_with_the_variants(train, settings):
    run = train(settings, rounds=6)
    assert run.summary["payload_bytes"] == run.summary["expected_payload_bytes"]
    assert run.rounds.loss.iloc[-1] < 0.9 * run.rounds.loss.iloc[0]


def test_running_statistics_stay_valid_under_the_coarsest_codecs(train, tmp_path):
    (tmp_path / "own.py").write_text(
        "from torch import nn\ndef build(n, c):\n"
        "    return nn.Sequential(nn.Linear(n, 64), nn.BatchNorm1d(64), nn.Linear(64, c))"
    )
    codecs = {"weights": "topk", "downloads": "int4"}
    [model] = final_models(
        train(model={"name": f"{Path(tmp_path, 'own.py')}:build"}, compression=codecs)
    )
    assert model["1.running_var"].min() > 0
    assert model["1.num_batches_tracked"] == 9


def test_a_download_cannot_be_sparse(train):
    with pytest.raises(gradwire.InputError, match="downloads=topk: must be one of none, lossless"):
        train(TINY, "compression.downloads=topk")
