import pytest
import torch

from equations import SETTINGS, Bench, mean
from gradwire_core import stateful
from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.tensors import layout_of
from gradwire_core.wire.differences import ModelCoders, NodeSide, ServerSide, added
from support import TINY, assert_same_weights, events, final_models


def top_tenth(change):
    if change.ndim < 2:
        return change
    largest = change.abs().flatten().topk(round(change.numel() / 10)).indices
    return torch.zeros_like(change).put_(largest, change.take(largest).bfloat16().float())


def test_with_dropout_it_is_the_published_algorithm(train):
    """The download is rounded too, and that must never reach the global model."""
    codecs = {"weights": "topk", "share": 0.1, "downloads": "bf16"}
    run = train(SETTINGS, compression=codecs, model={"kernels": "plain"})
    bench = Bench(run)
    x = bench.initial
    residuals = [dict.fromkeys(x, 0) for _ in range(4)]
    for plan in bench.plans:
        received, sent = {n: w.bfloat16().float() if w.ndim > 1 else w for n, w in x.items()}, []
        for node in plan.active:
            y = received
            for batch in bench.batches(node, plan):
                y = bench.step(y, batch)
            owed = {n: y[n] - received[n] + residuals[node][n] for n in x}
            sent.append({n: top_tenth(owed[n]) for n in x})
            residuals[node] = {n: owed[n] - sent[-1][n] for n in x}
        step = mean(sent, [bench.rows[node] for node in plan.active])
        x = {n: x[n] + step[n] for n in x}
    [actual] = final_models(run)
    for name, weight in x.items():  # a near tie for the last place may go the other way
        assert (actual[name] - weight).norm() < 0.02 * (weight - bench.initial[name]).norm()


class Pair:
    """A node and a server, whose model is four numbers. An upload has room for one."""

    def __init__(self):
        self.model, self.round = {"w": torch.zeros(1, 4)}, 0
        settings = CompressionSettings(weights="topk", downloads="none", share=0.25)
        self.coders = ModelCoders(settings, layout_of(self.model))
        self.node, self.server = NodeSide(self.coders, ["w"]), ServerSide(nodes=1)

    def play(self, change, is_merged=True):
        self.round += 1
        self.node.downloaded(self.server.header_for(0), self.model)
        parts = self.node.encode({"w": self.model["w"] + torch.tensor(change)})
        if is_merged:
            self.model = added(self.model, self.coders.up.decode(parts, self.coders.layout))
        self.server.averaged(self.round, [0] * is_merged)

    def settled(self):
        for _ in range(4):
            self.play([0, 0, 0, 0])
        return self.model["w"].flatten().tolist()


def test_all_that_was_merged_arrives_in_the_end_and_a_lost_round_leaves_no_trace():
    pair = Pair()
    pair.play([8, 4, 2, 1])
    pair.play([64, 32, 16, 0], is_merged=False)
    pair.play([0, 0, 1, 0])
    assert pair.settled() == [8, 4, 3, 1]


@pytest.mark.parametrize(("rounds_since", "expected"), [(0, [8, 4, 2, 1]), (1, [8, 4, 0, 0])])
def test_a_node_that_returns_from_a_checkpoint_never_pays_twice(rounds_since, expected):
    pair = Pair()
    pair.play([8, 4, 2, 1])
    saved = stateful.state_of(pair.node)
    for _ in range(rounds_since):
        pair.play([0, 0, 0, 0])
    pair.node = NodeSide(pair.coders, ["w"])
    stateful.restore(pair.node, saved)
    assert pair.settled() == expected


def test_a_server_that_returns_from_a_checkpoint_is_owed_nothing_of_the_rounds_it_lost():
    pair = Pair()
    model, saved = pair.model, stateful.state_of(pair.server)
    pair.play([8, 4, 2, 1])
    pair.play([0, 0, 0, 0])
    pair.model = model
    stateful.restore(pair.server, saved)
    assert pair.settled() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    "settings",
    [
        {"framework": "splitfed", "faults": [{"who": "aggregator", "round": 3, "rounds": 2}]},
        {"framework": "federated", "faults": [{"who": "aggregator", "round": 3}]},
        {"framework": "federated", "dropout.mode": "kill"},
    ],
    ids=str,
)
def test_after_faults_a_nearly_exact_codec_ends_where_none_does(train, settings):
    """A difference that was added to the wrong model would be off by whole rounds."""
    common = TINY | SETTINGS | {"rounds": 6, "checkpoints.every": 0}
    codecs = {"weights": "fp16", "downloads": "none"}
    plain, coded = (train(common, settings, compression=c) for c in ({}, codecs))
    assert any(event == "lost" for *_, event in events(coded.folder))
    assert_same_weights(*final_models(coded), *final_models(plain))
