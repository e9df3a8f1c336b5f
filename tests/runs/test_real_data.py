import pytest

import gradwire


@pytest.mark.soak
@pytest.mark.timeout(900)
def test_every_framework_learns_cicids2017(real_data, tmp_path):
    settings = {"data.path": real_data / "cicids2017" / "sample.csv", "train.local_epochs": 2}
    comparison = gradwire.compare(
        settings, rounds=20, evaluation={"every": 0}, out=tmp_path, quiet=True
    )
    for row in comparison.results.itertuples():
        floor = {"centralized": 0.95, "federated": 0.92, "splitfed": 0.92}.get(row.framework, 0.90)
        assert row.accuracy >= floor, row.framework


@pytest.mark.parametrize("framework", ["decentralized-splitfed", "splitfed"])
def test_the_beamforming_experiment(real_data, tmp_path, framework):
    data = {"path": real_data / "6g-beamforming" / "beamforming.csv"}
    run = gradwire.run("beamforming", data=data, framework=framework, out=tmp_path, quiet=True)
    assert run.summary["macro_f1"] >= 0.85


def test_the_nids_experiment_reads_5g_nidd_as_shipped(real_data, tmp_path):
    data = {"path": real_data / "5g-nidd" / "combined-sample.csv", "partition": "skewed"}
    run = gradwire.run("nids", data=data, rounds=2, out=tmp_path, quiet=True)
    assert run.summary["data"]["label"] == "Attack Type"
    assert {"Seq", "Offset", "Label"} <= set(run.summary["data"]["dropped_columns"])
    assert all(sum(map(bool, counts)) == 2 for counts in run.summary["shards"].values())
