"""Each framework, run for real, beside its equations written out in plain PyTorch."""

import pytest
import torch
from torch.nn.functional import cross_entropy

from equations import LR, SETTINGS, Bench, assert_ends_with, halves, mean


@pytest.mark.parametrize("mu", [0, 2])
def test_fedavg_and_fedprox(train, mu):
    run = train(SETTINGS, aggregation={"algorithm": "fedprox", "mu": mu} if mu else {})
    bench = Bench(run)
    x = bench.initial
    for plan in bench.plans:
        ys = []
        for node in plan.active:
            y = x
            for batch in bench.batches(node, plan):
                y = bench.step(y, batch, lambda name, w, x=x: mu * (w - x[name]))
            ys.append(y)
        x = mean(ys, [bench.rows[node] for node in plan.active])
    assert_ends_with(run, [x])


def test_scaffold_with_the_papers_cheap_control_update(train):
    run = train(SETTINGS, "aggregation.algorithm=scaffold")
    bench = Bench(run)
    x = bench.initial
    c = {name: torch.zeros_like(weight) for name, weight in x.items()}
    controls = [c] * 4
    for plan in bench.plans:
        ys = []
        for node in plan.active:
            y, batches = x, bench.batches(node, plan)
            drift = {name: c[name] - controls[node][name] for name in x}
            for batch in batches:
                y = bench.step(y, batch, lambda name, _, drift=drift: drift[name])
            controls[node] = {n: (x[n] - y[n]) / (len(batches) * LR) - drift[n] for n in x}
            ys.append(y)
        x, c = mean(ys, [bench.rows[node] for node in plan.active]), mean(controls, [1] * 4)
    assert_ends_with(run, [x])


def test_split(train):
    run = train(SETTINGS, framework="split")
    bench = Bench(run)
    front, back = halves(bench.initial)
    fronts = [front] * 4
    for plan in bench.plans:
        bench.split_round(fronts, back, plan, in_turn=True)
    assert_ends_with(run, [front | back for front in fronts])


def test_splitfed_scores_the_mean_front_end_without_handing_it_out(train):
    run = train(SETTINGS, "aggregation.every=3", framework="splitfed")
    bench = Bench(run)
    front, back = halves(bench.initial)
    fronts, losses = [front] * 4, []
    data = bench.job.rows.dataset
    rows, labels = (torch.tensor(array[data.validation]) for array in (data.features, data.labels))
    for plan in bench.plans:
        bench.split_round(fronts, back, plan)
        front = mean([fronts[n] for n in plan.active], [bench.rows[n] for n in plan.active])
        logits = torch.func.functional_call(bench.job.network.whole, front | back, rows)
        losses.append(cross_entropy(logits, labels).item())
        if plan.number == 3:
            fronts = [front] * 4
    assert_ends_with(run, [front | back])
    assert list(run.rounds.loss) == pytest.approx(losses, rel=1e-5)


@pytest.mark.parametrize("mixing", ["simultaneous", "sequential"])
def test_decentralized_splitfed_on_a_ring_with_a_gap(train, mixing):
    run = train(SETTINGS, framework="decentralized-splitfed", aggregation={"mixing": mixing})
    bench = Bench(run)
    front, back = halves(bench.initial)
    fronts = [front] * 4
    for plan in bench.plans:
        bench.split_round(fronts, back, plan)
        near = {i: [j for j in plan.active if (i - j) % 4 in (1, 3)] for i in plan.active}
        heard = fronts if mixing == "sequential" else list(fronts)
        for i in plan.active:
            weights = [1 / (1 + max(len(near[i]), len(near[j]))) for j in near[i]]
            weights = (
                [*weights, 1 - sum(weights)] if heard is not fronts else [1] * (len(near[i]) + 1)
            )
            fronts[i] = mean([heard[j] for j in [*near[i], i]], weights)
    assert_ends_with(run, [front | back for front in fronts])


def test_gossip_merging_by_age(train):
    run = train(SETTINGS, framework="gossip")
    bench = Bench(run)
    models, ages = [bench.initial] * 4, [0] * 4
    for plan in bench.plans:
        for number, exchange in enumerate(plan.exchanges):
            sent = list(zip(models, ages, strict=True))
            for node in plan.active:
                [sender] = exchange[node].receive
                theirs, age = sent[sender]
                models[node] = mean(
                    [models[node], theirs], [ages[node], age] if ages[node] + age else [1, 1]
                )
                ages[node] = max(ages[node], age)
                batches = bench.batches(node, plan)
                for index in torch.arange(len(batches)).tensor_split(3)[number]:
                    models[node] = bench.step(models[node], batches[index])
                    ages[node] += len(batches[index][1])
    assert_ends_with(run, models)


@pytest.mark.parametrize("framework", ["split", "splitfed"])
def test_a_crowded_back_end_invites_batches_in_the_same_order(train, framework):
    """At this batch size, the back end has room for two of the four nodes at a time."""
    run = train(SETTINGS, "train.batch_size=4096", framework=framework)
    bench = Bench(run)
    front, back = halves(bench.initial)
    fronts = [front] * 4
    for plan in bench.plans:
        bench.split_round(fronts, back, plan)
        if framework == "splitfed":
            fronts = [
                mean([fronts[n] for n in plan.active], [bench.rows[n] for n in plan.active])
            ] * 4
    assert_ends_with(run, [front | back for front in fronts[: 4 if framework == "split" else 1]])


@pytest.mark.parametrize("cut", ["projection", "conv1", "conv2", "pool", "dense1", "dense2"])
def test_a_split_step_gives_the_unsplit_gradients_at_every_cut(train, cut):
    run = train(
        SETTINGS, framework="split", nodes=1, rounds=1, model={"cut": cut}, data={"rows": 40}
    )
    bench = Bench(run)
    [batch] = bench.batches(0, bench.plans[0])
    assert_ends_with(run, [bench.step(bench.initial, batch)])
