import random
import time
from contextlib import suppress

import psutil
import pytest

import gradwire
from support import SMALL, TINY, is_gone, soak, started, words


def delay_at_random(process):
    """Freeze one participant after another, from outside, until the run ends."""
    draws, delays = random.Random(0), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, IndexError):
            victim = draws.choice([p for child in process.children() for p in child.children()])
            victim.suspend()
            time.sleep(draws.uniform(0, 0.03))
            victim.resume()
            delays += 1
        time.sleep(0.002)
    return delays


@pytest.mark.parametrize("model", ["nids-cnn", soak("beamforming-mlp")])
def test_one_seed_gives_one_model_whatever_the_delays(tmp_path, model):
    settings = SMALL | {"model.name": model, "nodes": 5, "data.partition": "dirichlet"}
    calm = gradwire.compare(settings, out=tmp_path / "calm", quiet=True).results
    with started("compare", *words(settings), "--quiet", "--out", tmp_path / "delayed") as process:
        assert delay_at_random(process) > 20
    delayed = gradwire.Comparison(tmp_path / "delayed").results
    repeatable = ["framework", "model_sha256", "loss", "accuracy", "payload_bytes"]
    assert calm.model_sha256.nunique() == 6
    assert delayed[repeatable].equals(calm[repeatable])


def test_the_recorded_experiment_repeats_the_run_and_another_seed_does_not(train, tmp_path):
    first = train("gossip.share=0.3", "topology.kind=dynamic", framework="gossip", nodes=6)
    recorded = first.folder / "experiment.yaml"
    again = gradwire.run(recorded, out=tmp_path / "again", quiet=True)
    other = gradwire.run(recorded, seed=1, out=tmp_path / "other", quiet=True)
    assert again.summary["model_sha256"] == first.summary["model_sha256"]
    assert other.summary["model_sha256"] != first.summary["model_sha256"]


def test_scoring_does_not_change_training(train):
    settings = {"framework": "splitfed", "aggregation.every": 2, "model.name": "beamforming-mlp"}
    scored, unscored = train(settings), train(settings, "evaluation.every=0")
    assert scored.summary["model_sha256"] == unscored.summary["model_sha256"]
    assert scored.rounds.accuracy.notna().all()
    assert unscored.rounds.accuracy.isna().all()


def test_a_back_end_with_more_threads_repeats_too(train):
    first, again = (train("threads.backend=2", framework="splitfed") for _ in range(2))
    assert first.summary["model_sha256"] == again.summary["model_sha256"]


def test_calls_share_a_fork_server_until_the_environment_changes(tmp_path, monkeypatch):
    def run(name):
        before = set(psutil.Process().children())
        summary = gradwire.run(TINY, out=tmp_path / name, quiet=True).summary
        return summary, set(psutil.Process().children()) - before

    (first, [server]), (second, none) = run("first"), run("second")
    assert (second["model_sha256"], none, server.children()) == (first["model_sha256"], set(), [])
    monkeypatch.setenv("GRADWIRE_PORTABLE", "1")
    third, [_] = run("third")
    assert third["socket_bytes"] is None
    assert is_gone(server)
