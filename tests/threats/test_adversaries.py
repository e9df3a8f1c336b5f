"""Real runs with nodes that misbehave, beside their equations in plain PyTorch."""

import numpy as np
import pytest
import torch

import gradwire
from equations import SETTINGS, Bench, assert_ends_with, halves, mean
from gradwire_core.frameworks import FRAMEWORKS
from support import TINY, assert_same_weights, events, final_models, site_file

ALL_IN = {"dropout.rate": 0}


def liars(run):
    return [int(name.removeprefix("node-")) for name in run.summary["adversaries"]]


def falsified(start, trained, factor):
    return {name: start[name] + factor * (trained[name] - start[name]) for name in start}


def median(models):
    return {name: torch.tensor(np.median([m[name] for m in models], axis=0)) for name in models[0]}


@pytest.mark.parametrize(
    ("attack", "factor", "rule"),
    [
        ("sign-flip", -2, "fedavg"),
        ("scale", 2, "fedavg"),
        ("label-flip", 1, "fedavg"),
        ("benign-labels", 1, "fedavg"),
        ("sign-flip", -2, "median"),
    ],
)
def test_federated(train, attack, factor, rule):
    adversary = {"nodes": 1, "attack": attack, "scale": 2}
    run = train(SETTINGS, adversary=adversary, aggregation={"algorithm": rule})
    bench, [liar] = Bench(run), liars(run)
    relabel = {
        "label-flip": lambda labels: (labels + 1) % len(bench.job.classes),
        "benign-labels": lambda labels: labels * 0 + bench.job.classes.index("Benign"),
    }.get(attack, lambda labels: labels)
    x = bench.initial
    for plan in bench.plans:
        ys = []
        for node in plan.active:
            y = x
            for rows, labels in bench.batches(node, plan):
                y = bench.step(y, (rows, relabel(labels) if node == liar else labels))
            ys.append(falsified(x, y, factor) if node == liar else y)
        x = median(ys) if rule == "median" else mean(ys, [bench.rows[n] for n in plan.active])
    assert_ends_with(run, [x])


def test_each_neighbourhood_on_a_ring_takes_its_own_median(train):
    settings = {"framework": "decentralized-splitfed", "aggregation.algorithm": "median"}
    run = train(SETTINGS, ALL_IN, settings, "model.handoff=auto", adversary={"nodes": 1})
    bench, [liar] = Bench(run), liars(run)
    front, back = halves(bench.initial)
    fronts = [front] * 4
    for plan in bench.plans:
        start = fronts[liar]
        bench.split_round(fronts, back, plan)
        sent = [falsified(start, f, -5) if n == liar else f for n, f in enumerate(fronts)]
        fronts = [median([sent[n - 1], fronts[n], sent[(n + 1) % 4]]) for n in range(4)]
    assert_ends_with(run, [front | back for n, front in enumerate(fronts) if n != liar])


def test_gossip_clips_a_pair_to_the_shorter_update(train):
    run = train(SETTINGS, "aggregation.algorithm=clip", framework="gossip", adversary={"nodes": 1})
    bench, [liar] = Bench(run), liars(run)
    models, starts = [bench.initial] * 4, [bench.initial] * 4
    for plan in bench.plans:
        for number, exchange in enumerate(plan.exchanges):
            sent = [falsified(starts[n], m, -5) if n == liar else m for n, m in enumerate(models)]
            for node in plan.active:
                x, pair = starts[node], [models[node], sent[exchange[node].receive[0]]]
                lengths = [sum((m[n] - x[n]).square().sum() for n in x) ** 0.5 for m in pair]
                factors = [min(lengths) / length if length else 1 for length in lengths]
                clipped = [falsified(x, m, factor) for m, factor in zip(pair, factors, strict=True)]
                models[node] = starts[node] = mean(clipped, [1, 1])
                batches = bench.batches(node, plan)
                for index in torch.arange(len(batches)).tensor_split(3)[number]:
                    models[node] = bench.step(models[node], batches[index])
    assert_ends_with(run, [model for n, model in enumerate(models) if n != liar])


def test_with_a_back_end_per_node_the_rule_guards_those_too(train):
    lying = SETTINGS | {"adversary": {"nodes": 1, "attack": "label-flip"}}
    whole = train(lying, aggregation={"algorithm": "median"})
    halves = train(
        lying, framework="splitfed", aggregation={"algorithm": "median", "backend": "per-node"}
    )
    assert_same_weights(*final_models(halves), *final_models(whole))


def test_a_model_that_the_attack_has_not_reached_is_never_scored_or_kept(train):
    run = train(TINY, "aggregation.every=2", "train.patience=4", "adversary.nodes=2", rounds=4)
    assert list(run.rounds.accuracy.notna()) == [False, True, False, True]
    assert run.summary["model"]["round"] in (2, 4)


def test_noise_is_as_large_as_it_says_and_follows_the_seed(train):
    once = SETTINGS | ALL_IN | {"nodes": 2, "rounds": 1, "data.partition": "iid"}

    def model(attack, scale):
        run = train(once, adversary={"nodes": 1, "attack": attack, "scale": scale})
        return final_models(run)[0]["dense1.0.weight"]

    noisy, again, plus, minus = map(model, ["noise"] * 2 + ["scale", "sign-flip"], [3, 3, 1, 1])
    update, noise = (plus - minus) / 2, noisy - (plus + minus) / 2
    assert noisy.equal(again)
    assert noise.norm() / update.norm() == pytest.approx(3, rel=0.02)
    assert abs(torch.cosine_similarity(noise.flatten(), update.flatten(), dim=0)) < 0.02


def test_the_same_nodes_misbehave_wherever_they_can_and_only_the_others_are_scored(train):
    runs = {
        name: train(TINY, framework=name, rounds=1, adversary={"nodes": 2}).summary
        for name in FRAMEWORKS
    }
    chosen = runs["federated"]["adversaries"]
    assert len(chosen) == 2
    for name, summary in runs.items():
        assert summary["adversaries"] == ([] if name in ("centralized", "split") else chosen)
    split = train(TINY, framework="split", adversary={"nodes": 2, "attack": "label-flip"})
    for summary in (runs["gossip"], runs["decentralized-splitfed"], split.summary):
        assert sorted([*summary["per_model"], *chosen]) == [f"node-{n}" for n in range(4)]
    attacks = split.confusion.drop("Benign")
    assert split.summary["attacks_through"] == pytest.approx(
        attacks.Benign.sum() / attacks.sum().sum()
    )


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("aggregation.algorithm=krum adversary.nodes=2", "needs 7 updates.* only 6 nodes are left"),
        ("aggregation.algorithm=median aggregation.tolerate=3", "needs 7 updates to withstand 3"),
        ("aggregation.algorithm=krum framework=gossip", "gossip merges pairs: use clip"),
        (
            "aggregation.algorithm=median framework=decentralized-splitfed",
            r"node-\d has 2 in round 1, its own included",
        ),
        ("aggregation.algorithm=median compression.weights=topk", "discard nearly all"),
        ("adversary.nodes=8", "no honest node"),
    ],
)
def test_preconditions_are_checked_against_the_nodes_that_are_left(train, settings, complaint):
    with pytest.raises(gradwire.InputError, match=complaint):
        train("nodes=8", *settings.split())


def test_relabelling_as_benign_needs_a_benign_class(train, tmp_path):
    data = {"path": site_file(tmp_path / "flows.csv", ["a", "b", "c"])}
    with pytest.raises(gradwire.InputError, match="needs a benign class"):
        train(data=data, adversary={"nodes": 1, "attack": "benign-labels"})


def test_a_round_that_a_fault_leaves_too_small_for_the_rule_is_played_again(train):
    five = TINY | ALL_IN | {"nodes": 5, "aggregation.algorithm": "krum"}
    struck = train(five, faults=[{"who": "node-1", "round": 2}])
    assert (2, "", "repeated") in events(struck.folder)
    assert list(struck.rounds.active) == [5, 5, 5]
