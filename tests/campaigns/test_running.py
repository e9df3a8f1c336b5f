"""Real campaigns, beside the same runs made one at a time."""

import csv
import json
import shutil
import signal

import numpy as np
import pandas as pd
import pytest

import gradwire
from support import SMALL, is_gone, read_until, rounds_recorded, started, wait_until

TINY = SMALL | {"nodes": 2, "rounds": 1, "model.name": "beamforming-mlp"}
THIRD_RUN = "splitfed_data.partition-dirichlet_seed-0"


def finished(folder):
    """When each finished run's summary was written."""
    return {
        path: path.stat().st_mtime_ns
        for path in folder.glob("*/summary.json")
        if json.loads(path.read_text())["status"] == "completed"
    }


def test_each_row_is_what_a_run_of_its_own_gives(undisturbed, train):
    results = undisturbed.results
    assert (len(results), len(undisturbed.runs), results.model_sha256.nunique()) == (8, 6, 6)
    # The first of these shares its run with `iid`.
    for row in results.query("seed == 1 and `data.partition` == 'dirichlet'").itertuples():
        alone = train(
            TINY, "data.partition=dirichlet", rounds=12, seed=1, framework=row.framework
        ).summary
        assert (row.model_sha256, row.payload_bytes) == (
            alone["model_sha256"],
            alone["payload_bytes"],
        )
        assert row.accuracy == pytest.approx(alone["accuracy"])


def test_one_seed_gives_every_framework_the_same_rows_weights_and_dropout(tmp_path):
    """Steps this small leave the initial weights as they are."""
    still = {"nodes": 4, "rounds": 3, "train.lr": 1e-30, "train.optimizer": "sgd"}
    design = {"settings": TINY | still, "grid": {"framework": ["federated", "split", "gossip"]}}
    runs = gradwire.campaign(design, "data.partition=dirichlet", out=tmp_path, quiet=True).runs
    first, *others = runs.values()
    assert first.rounds.nodes_out.nunique() > 1
    for run in others:
        assert run.summary["shards"] == first.summary["shards"]
        assert run.rounds.nodes_out.equals(first.rounds.nodes_out)
        assert run.summary["loss"] == pytest.approx(first.summary["loss"], rel=1e-6)


def test_a_dry_run_foretells_the_payload_and_writes_nothing(grid_file, undisturbed, tmp_path):
    plan = gradwire.dry_run(grid_file, out=tmp_path / "out", quiet=True).set_index("folder")
    sent = {name: run.summary["payload_bytes"] for name, run in undisturbed.runs.items()}
    assert plan.payload_bytes.to_dict() == sent
    assert (plan.seconds > 0).all()
    assert not (tmp_path / "out").exists()
    more = gradwire.dry_run(grid_file, seeds=3, out=undisturbed.folder, quiet=True)
    assert list(more.state) == ["finished"] * 6 + ["to do"] * 3


@pytest.mark.parametrize(("jobs", "how"), [(1, signal.SIGKILL), (2, signal.SIGINT)])
def test_a_killed_campaign_leaves_no_process_and_carries_on(
    grid_file, assert_as_undisturbed, tmp_path, monkeypatch, jobs, how
):
    monkeypatch.chdir(tmp_path)
    with started("campaign", grid_file, "--jobs", jobs) as process:
        [folder] = wait_until(lambda: list(tmp_path.glob("runs/*")))
        wait_until(lambda: finished(folder) and rounds_recorded(folder / THIRD_RUN) > 4)
        process.suspend()
        with pytest.raises(gradwire.InputError, match="another campaign is writing"):
            gradwire.campaign(grid_file, quiet=True)
        descendants = process.children(recursive=True)
        process.send_signal(how)
        process.resume()
        assert process.wait() == (1 if how == signal.SIGINT else -how)
        wait_until(lambda: all(map(is_gone, descendants)))
    before = finished(folder)
    assert 0 < len(before) < 6

    assert gradwire.campaign(grid_file, quiet=True).folder == folder
    assert finished(folder).items() > before.items()
    assert_as_undisturbed(folder)
    if folder / THIRD_RUN / "summary.json" not in before:
        assert "resumed" in (folder / THIRD_RUN / "events.csv").read_text()


def test_a_worker_that_dies_costs_only_its_run(grid_file, tmp_path):
    endless = "per_framework.centralized.rounds=100000"
    arguments = [grid_file, "seeds=1", endless, "--jobs=2", "--out", tmp_path]
    with started("campaign", *arguments) as process:
        read_until(process, "[2/3]")
        for worker in process.children():
            worker.kill()
        assert process.wait() == 1
        assert "centralized_seed-0: its worker process ended" in process.stderr.read()
    assert list(gradwire.Campaign(tmp_path).results.status) == [*["failed"] * 2, *["completed"] * 2]


def test_edge_machines_that_stay_serve_a_campaign_and_its_restart(
    grid_file, assert_as_undisturbed, background, port, tmp_path
):
    options = ["--listen", f"127.0.0.1:{port}", "--out", tmp_path]
    first = background("campaign", grid_file, *options)
    assert "each of 2 edge machines" in read_until(first, "edge machines")
    line = read_until(first, "gradwire join").split()[1:]
    nodes = [background(*line) for _ in range(2)]
    read_until(first, "[2/6]")
    servers = first.children(recursive=True)
    first.kill()
    wait_until(lambda: all(map(is_gone, [first, *servers])))
    gradwire.campaign(grid_file, listen=options[1], out=tmp_path, quiet=True)
    assert_as_undisturbed(tmp_path)
    assert [node.poll() for node in nodes] == [None, None]


def test_a_failure_does_not_stop_the_rest_and_a_label_stays_text(tmp_path):
    rates = {"=1+1": {"train.lr": 1e30}, "null": {"train.lr": 0.01}}
    design = {"settings": TINY | {"train.optimizer": "sgd"}, "grid": {"@rate": rates}}
    with pytest.raises(gradwire.RunError, match=r"federated_rate.* diverged"):
        gradwire.campaign(design, out=tmp_path, quiet=True)
    with (tmp_path / "results.csv").open() as file:
        rows = [(row["'@rate"], row["status"]) for row in csv.DictReader(file)]
    assert rows == [("'=1+1", "failed"), ("null", "completed")]
    assert gradwire.Campaign(tmp_path).results["'@rate"][1] == "null"


def test_the_last_run_is_validated_before_the_first_starts(tmp_path):
    with pytest.raises(gradwire.InputError, match=r"500 nodes cannot share .* nodes=500"):
        gradwire.campaign({"settings": TINY}, "grid.nodes=2,500", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_result_is_reused_only_for_the_same_settings_and_data(tmp_path):
    flows = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
    flows.assign(label=[0, 1] * 45).to_csv(tmp_path / "flows.csv", index=False)
    moved = shutil.copy(tmp_path / "flows.csv", tmp_path / "moved.csv")

    def again(path, *changes):
        design = {"settings": TINY | {"data.path": path}}
        gradwire.campaign(design, *changes, out=tmp_path / "out", quiet=True)
        return finished(tmp_path / "out")

    first = again(tmp_path / "flows.csv")
    assert again(moved) == first
    with pytest.raises(gradwire.InputError, match=r"train.lr was 0.001 and is now 0.5"):
        again(moved, "train.lr=0.5")
    flows.assign(label=[1, 0] * 45).to_csv(moved, index=False)
    with pytest.raises(gradwire.InputError, match="the data has changed"):
        again(moved)
    assert finished(tmp_path / "out") == first
    again(tmp_path / "flows.csv", "rounds=3")
    assert list(gradwire.Campaign(tmp_path / "out").results.rounds) == [3]


def test_a_comparison_continues_only_when_asked_and_opens_without_a_manifest(tmp_path):
    hashes = gradwire.compare(TINY, out=tmp_path, quiet=True).results.model_sha256
    shutil.rmtree(tmp_path / "split")
    before = finished(tmp_path)
    with pytest.raises(gradwire.InputError, match="choose another --out"):
        gradwire.compare(TINY, out=tmp_path, quiet=True)
    with pytest.raises(gradwire.InputError, match="holds another campaign"):
        gradwire.campaign({"settings": TINY}, out=tmp_path, quiet=True)
    resumed = gradwire.compare(TINY, out=tmp_path, resume=True, quiet=True)
    assert resumed.results.model_sha256.equals(hashes)
    assert finished(tmp_path).items() > before.items()
    (tmp_path / "campaign.json").unlink()
    assert list(gradwire.Comparison(tmp_path).runs) == list(resumed.results.framework)
