"""Seeded experiments that hold every pair of the features' choices."""

import math
import random
from itertools import combinations, product

import pytest

import gradwire
from gradwire.settings.layers import Layers
from gradwire_core import catalog
from gradwire_core.frameworks import FRAMEWORKS

BASE = {"nodes": 6, "rounds": 3, "data.rows": 300, "liveness.timeout": 3, "checkpoints.every": 1}
CHOICES = {
    "framework": list(FRAMEWORKS),
    "aggregation.algorithm": list(catalog.ALGORITHMS),
    "topology.kind": ["ring", "random", "star", "complete", "small-world", "dynamic"],
    "codec": list(catalog.CODECS),
    "model.handoff": [None, "auto"],
    "dropout.mode": ["skip", "kill", "hang", "disconnect"],
    "adversary.attack": [None, "sign-flip", "scale", "noise", "label-flip", "benign-labels"],
    "resumed": [False, True],
}


def settings_of(case):
    chosen = {name: value for name, value in case.items() if "." in name and value}
    codecs = dict.fromkeys(["activations", "gradients", "weights"], case["codec"])
    liars = int(bool(case["adversary.attack"]))
    return (
        BASE
        | chosen
        | {"framework": case["framework"], "compression": codecs, "adversary.nodes": liars}
    )


def is_accepted(case):
    try:
        return bool(Layers.parse([settings_of(case)]).experiment())
    except gradwire.InputError:
        return False


def covering():
    """Greedily, and by experiments that can run wherever a pair allows that."""
    draws, cases = random.Random(0), []
    levels = [[(name, value) for value in values] for name, values in CHOICES.items()]
    missing = dict.fromkeys(pair for two in combinations(levels, 2) for pair in product(*two))
    while missing:
        fixed = dict(next(iter(missing)))
        tries = [
            {n: draws.choice(values) for n, values in CHOICES.items()} | fixed for _ in range(20)
        ]
        tries.sort(key=lambda case: -sum(pair in missing for pair in combinations(case.items(), 2)))
        cases.append(next(filter(is_accepted, tries), tries[0]))
        for pair in (
            combinations(cases[-1].items(), 2) if is_accepted(cases[-1]) else [tuple(fixed.items())]
        ):
            missing.pop(pair, None)
    return cases


@pytest.mark.soak
@pytest.mark.parametrize("case", covering(), ids=lambda case: "-".join(map(str, case.values())))
def test_it_completes_with_sound_totals_or_is_refused_with_the_reason(train, tmp_path, case):
    try:
        run = train(settings_of(case), rounds=3 - case["resumed"])
    except gradwire.InputError as refusal:
        reason = str(refusal)
    else:
        if case["resumed"]:
            run = gradwire.run(rounds=3, out=run.folder, resume=True, quiet=True)
        assert_sound(run, is_exact=case["dropout.mode"] == "skip" and case["codec"] != "lossless")
        return
    assert reason.startswith(f"aggregation.algorithm={case['aggregation.algorithm']} ")
    assert not list(tmp_path.iterdir())


def assert_sound(run, is_exact):
    summary = run.summary
    assert (summary["status"], list(run.rounds["round"])) == ("completed", [1, 2, 3])
    assert math.isfinite(summary["loss"])
    assert run.confusion.sum().sum() == summary["data"]["test_rows"] * len(summary["per_model"])
    assert set(summary["adversaries"]).isdisjoint(summary["per_model"])
    for column in ("payload_bytes", "socket_bytes"):
        assert summary[column] == run.rounds[column].sum() == run.traffic[column].sum()
    assert summary["socket_bytes"] >= summary["payload_bytes"]
    if is_exact:
        assert summary["payload_bytes"] == summary["expected_payload_bytes"]
