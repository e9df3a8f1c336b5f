import pytest
import torch

import gradwire
from equations import SETTINGS, Bench, assert_ends_with
from support import TINY, assert_same_weights, final_models

SPLIT = ["split", "splitfed", "decentralized-splitfed"]

OWN_MODEL = """
from collections import OrderedDict
import torch
from torch import nn

def build(features, classes):
    tied, frozen = nn.Linear(6, 6), nn.Linear(6, 40).requires_grad_(False)
    return nn.Sequential(OrderedDict(
        raw=nn.Identity(),
        wide=nn.Sequential(nn.Linear(features, 30), nn.BatchNorm1d(30)),
        narrow=nn.Sequential(nn.Linear(30, 6), tied),
        again=nn.Sequential(nn.ReLU(inplace=True), tied, nn.Tanh()),
        fixed=nn.Sequential(frozen, nn.LayerNorm(40)),
        output=nn.Linear(40, classes),
    ))
"""


@pytest.fixture
def own_model(tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODEL)
    return {"model.name": f"{tmp_path / 'own.py'}:build", "model.cut": "fixed"}


@pytest.mark.parametrize(
    "settings",
    [
        *({"framework": framework} for framework in SPLIT),
        {"framework": "splitfed", "aggregation": {"backend": "per-node", "algorithm": "scaffold"}},
    ],
    ids=str,
)
def test_it_trains_the_same_model_and_moves_the_flops(train, settings):
    paper, early = (train(SETTINGS, settings, model={"handoff": h}) for h in (None, "projection"))
    for actual, expected in zip(final_models(early), final_models(paper), strict=True):
        assert_same_weights(actual, expected)
    before, after = paper.summary, early.summary
    assert after["payload_bytes"] == after["expected_payload_bytes"]
    moved = after["rows_processed"] * 2 * 126 * 128 * 3
    assert after["node_flops"] == before["node_flops"] - moved
    assert after["backend_flops"] == before["backend_flops"] + moved
    assert after["model"]["node_parameters"] == before["model"]["node_parameters"]
    assert (before["model"]["handoff"], after["model"]["handoff"]) == (None, "projection")


@pytest.mark.parametrize(
    ("cut", "handoff"), [("conv1", "projection"), ("pool", "conv1"), ("dense2", "projection")]
)
def test_one_step_gives_the_unsplit_gradients_in_plain_torch(train, cut, handoff):
    model = {"cut": cut, "handoff": handoff}
    run = train(SETTINGS, framework="split", nodes=1, rounds=1, model=model, data={"rows": 40})
    bench = Bench(run)
    [batch] = bench.batches(0, bench.plans[0])
    assert_ends_with(run, [bench.step(bench.initial, batch)])


def test_a_batch_is_128_numbers_a_row_and_512_weights_each_way(train):
    run = train("model.handoff=auto", "dropout.rate=0", framework="split", rounds=1)
    rows = [sum(counts) for counts in run.summary["shards"].values()]
    batches = sum(-(-count // 32) for count in rows)
    assert run.summary["payload_bytes"] == sum(rows) * (2 * 128 * 4 + 8) + batches * 2 * 512 * 4
    assert "hands off after projection" in (run.folder / "report.html").read_text()


def test_tied_frozen_and_in_place_layers_can_be_lent(train, own_model):
    settings = own_model | {"framework": "splitfed", "train.optimizer": "sgd", "train.lr": 0.05}
    paper, early = (train(settings, model={"handoff": name}) for name in ("none", "auto"))
    assert early.summary["model"]["handoff"] == "again"
    torch.testing.assert_close(final_models(early), final_models(paper))
    tied_across = train(settings, model={"handoff": "narrow"})
    torch.testing.assert_close(final_models(tied_across), final_models(paper))


def test_what_cannot_be_run_exactly_is_refused_by_name(train, own_model):
    for settings, complaint in [
        (own_model | {"model.handoff": "raw"}, r"wide.1 \(BatchNorm1d\), which keeps running"),
        (TINY | {"model.handoff": "dense1"}, r"dense2.2 \(Dropout\), which draws random"),
        ({"model.handoff": "pool"}, "choose one of projection, conv1, auto"),
    ]:
        with pytest.raises(gradwire.InputError, match=complaint):
            train(settings, framework="splitfed")


def test_auto_stays_at_the_cut_rather_than_send_the_raw_input(train, tmp_path):
    (tmp_path / "own.py").write_text(
        "from torch import nn\ndef build(n, c):\n"
        "    return nn.Sequential(nn.BatchNorm1d(n), nn.Linear(n, 500), nn.Linear(500, c))"
    )
    model = {"name": f"{tmp_path / 'own.py'}:build", "cut": "1", "handoff": "auto"}
    assert train(framework="split", model=model, rounds=1).summary["model"]["handoff"] is None
