import hashlib
import os
import pty
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from sklearn import metrics

import gradwire
from gradwire_core.data.prepare import prepare
from gradwire_core.models import nids_cnn
from gradwire_core.schema.data import DataSettings
from support import GRADWIRE, SMALL, command, final_models, site_file, words


def logits_of(weights, dataset, rows):
    model = nids_cnn.build(dataset.features.shape[1], len(dataset.classes))
    model.load_state_dict(weights)
    return model(torch.tensor(dataset.features[rows])).detach()


def test_the_saved_model_gives_the_summarys_scores_in_plain_torch(train):
    run = train(framework="centralized", data={"rows": 1500}, evaluation={"target": 0.7})
    dataset, summary = prepare(DataSettings(rows=1500), 0), run.summary
    weights = load_file(run.folder / "model.safetensors")
    labels, answers = (
        dataset.labels[dataset.test],
        logits_of(weights, dataset, dataset.test).argmax(1).numpy(),
    )
    attacks, alarms = labels != dataset.benign, answers != dataset.benign

    assert summary["accuracy"] == pytest.approx(metrics.accuracy_score(labels, answers))
    assert summary["macro_f1"] == pytest.approx(metrics.f1_score(labels, answers, average="macro"))
    assert list(run.per_class.recall) == pytest.approx(
        metrics.recall_score(labels, answers, average=None)
    )
    assert (run.confusion.to_numpy() == metrics.confusion_matrix(labels, answers)).all()
    assert summary["detection_rate"] == pytest.approx(alarms[attacks].mean())
    assert summary["false_alarm_rate"] == pytest.approx(alarms[~attacks].mean())
    assert summary["commonest_class"]["accuracy"] == pytest.approx((~attacks).mean())
    assert summary["rounds_to_target"] == run.rounds["round"][run.rounds.accuracy >= 0.7].min()
    assert summary["node_flops"] == 3 * len(dataset.train) * summary["model"]["node_flops_per_row"]
    assert summary["node_cpu_seconds"] > 0


def test_several_models_are_all_hashed_and_the_best_on_validation_is_saved(train):
    run = train("evaluation.models=2", framework="gossip")
    dataset, models = prepare(DataSettings(rows=400), 0), final_models(run)
    content = b"".join(model[name].numpy().tobytes() for model in models for name in sorted(model))
    assert len(models) == 4
    assert run.summary["model_sha256"] == hashlib.sha256(content).hexdigest()

    labels = torch.tensor(dataset.labels[dataset.validation])
    losses = [
        torch.nn.functional.cross_entropy(logits_of(m, dataset, dataset.validation), labels)
        for m in models
    ]
    torch.testing.assert_close(
        load_file(run.folder / "model.safetensors"), models[np.argmin(losses)]
    )


def test_early_stopping_ends_on_time_and_keeps_the_best_model(train):
    restless = {"train.lr": 0.02, "framework": "centralized", "model.name": "beamforming-mlp"}
    stopped = train(restless, "train.patience=2", rounds=200)
    best = int(stopped.rounds.loss.idxmin()) + 1
    assert (stopped.summary["model"]["round"], stopped.summary["rounds"]) == (best, best + 2)
    assert stopped.summary["model_sha256"] == train(restless, rounds=best).summary["model_sha256"]


@pytest.mark.parametrize(
    ("settings", "kernels"),
    [({}, "tuned"), ({"model.kernels": "plain"}, "plain")],
)
def test_results_say_which_kernels_ran(train, settings, kernels):
    assert train(settings, rounds=1).summary["kernels"] == kernels


def test_the_users_process_is_left_as_it_was(train):
    before = torch.get_num_threads(), torch.get_rng_state().tolist(), dict(os.environ)
    train("data.task=binary", rounds=1)
    assert (torch.get_num_threads(), torch.get_rng_state().tolist(), dict(os.environ)) == before


def test_compare_announces_reports_and_ends_with_one_table(tmp_path):
    done = command("compare", *words(SMALL), cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    [folder] = (tmp_path / "runs").iterdir()
    results = gradwire.Comparison(folder).results
    lines = done.stdout.splitlines()
    assert lines[0].startswith("Read synthetic flows: 400 rows")
    assert done.stdout.index("MB of traffic") < done.stdout.index("round 1/3")
    assert lines[-7].split()[:2] == ["framework", "accuracy"]
    assert [line.split()[:2] for line in lines[-6:]] == [
        [row.framework, f"{row.accuracy:.4f}"] for row in results.itertuples()
    ]
    assert "synthetic" in (folder / "report.html").read_text()
    assert {path.name for path in (folder / "splitfed").iterdir()} == {
        *("experiment.yaml", "summary.json", "rounds.csv", "traffic.csv"),
        *("model.safetensors", "encoder.json", "report.html", "logs", "events.csv", "checkpoint"),
    }


def test_a_terminal_gets_a_live_display(tmp_path):
    screen, terminal = pty.openpty()
    arguments = [*GRADWIRE, "run", *words(SMALL), "--out", tmp_path]
    subprocess.run(arguments, stdout=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    os.close(terminal)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    assert re.search(r"3/3, accuracy [\d.]+, [\d.]+ s left", shown)
    assert "round 1/3" not in shown


def test_class_names_stay_text(tmp_path):
    names = ["<script>alert(1)</script>", "[/bold] :smile:"]
    values = np.random.default_rng(0).normal(size=(90, 2))
    pd.DataFrame(values, columns=["a", "b"]).assign(label=[*names, names[1]] * 30).to_csv(
        tmp_path / "odd.csv", index=False
    )
    done = command("run", "data.path=odd.csv", "rounds=1", "nodes=2", "--out", "out", cwd=tmp_path)
    page = (tmp_path / "out" / "report.html").read_text()
    assert f'Always answering "{names[1]}"' in done.stdout
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page


def test_a_class_with_no_test_row_has_no_scores(train, tmp_path):
    frame = pd.DataFrame(
        {"a": np.random.default_rng(0).normal(size=61), "label": ["ok"] * 60 + ["rare"]}
    )
    frame.to_csv(tmp_path / "rare.csv", index=False)
    run = train(data={"path": tmp_path / "rare.csv"}, rounds=1)
    assert run.summary["per_class"]["rare"] == {
        "precision": None,
        "recall": None,
        "f1": None,
        "rows": 0,
    }
    assert "hold only that class" in (run.folder / "report.html").read_text()


def test_a_folder_with_a_file_for_each_node_needs_no_count(tmp_path):
    for rows in (100, 200, 300):
        site_file(tmp_path / f"{rows}.csv", ["a", "b"], rows=rows)
    data = {"path": tmp_path / "*.csv", "partition": "file"}
    summary = gradwire.run(data=data, rounds=1, framework="gossip", out=tmp_path / "run").summary
    assert [sum(counts) for counts in summary["shards"].values()] == pytest.approx(
        [72, 144, 216], abs=12
    )
    own = [scores["accuracy"] for scores in summary["per_model"].values()]
    assert (len(own), np.mean(own)) == (3, pytest.approx(summary["accuracy"]))
