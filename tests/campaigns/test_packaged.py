"""The packaged campaigns."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gradwire
from gradwire.campaigns.design import Design
from gradwire.campaigns.document import PACKAGED
from gradwire.campaigns.grid import expand

RUNS_PER_SEED = {
    "5g-nidd": 2 * (1 + 4 * 4),
    "5g-nidd-algorithms": 3,
    "5g-nidd-costs": 4,
    "beamforming": 1 + 2 * 3,
    "beamforming-beyond": 2 * 3 * (1 + 4),
    "cicids2017": (1 + 4 * 4) + (1 + 4 * 2),
    "compression": 14 + 7 + 6,
    "disclosure": (6 + 7) * 3,
    "poisoning": 5 * (3 * 6 + 2),
    "privacy": 2 * 4 * 3,
}


@pytest.mark.parametrize("name", PACKAGED)
def test_each_takes_data_and_scales_down(name):
    points = expand(Design.parse(name, ["data.path=flows.csv", "seeds=1", "rounds=2"]))
    assert len({point.folder for point in points}) == RUNS_PER_SEED[name]
    assert {(p.experiment.rounds, p.experiment.data.path.name) for p in points} == {
        (2, "flows.csv")
    }


def test_a_file_like_encoded_csv_gives_the_papers_model_beside_its_figures(tmp_path):
    named = [
        "Seq",
        "Dur",
        "RunTime",
        "sTtl",
        "sHops",
        "TotPkts",
        "Offset",
        "sMeanPktSz",
        "TcpRtt",
        "AckDat",
    ]
    flags = [" e        ", "e        ", " *    V   ", "nan"]
    others = [f"feature {n}" for n in range(78)]
    rows = pd.DataFrame(np.random.default_rng(0).random((180, 92)), columns=named + flags + others)
    attacks = np.resize(["Benign", *(f"Flood {n}" for n in range(8))], 180)
    labels = {"Label": np.where(attacks == "Benign", "Benign", "Malicious")}
    rows = rows.assign(**labels, **{"Attack Type": attacks, "Attack Tool": attacks})
    rows.to_csv(tmp_path / "Encoded.csv")

    narrow = ["framework=splitfed", "data.partition=dirichlet", "seeds=1", "rounds=1", "nodes=2"]
    data = {"data.path": tmp_path / "Encoded.csv"}
    done = gradwire.campaign("5g-nidd", data, *narrow, out=tmp_path / "out", quiet=True)
    kept, dropped = (run.summary for run in done.runs.values())
    assert (kept["data"]["features"], kept["model"]["parameters"]) == (91, 119_625)
    assert dropped["data"]["features"] == 90
    [published] = json.loads((done.folder / "campaign.json").read_text())["published"]
    assert published["values"] == {"counter": "kept", "data.partition": "dirichlet"}
    assert (published["framework"], published["accuracy"]) == ("splitfed", "0.9735")


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("5g-nidd", "5g-nidd/combined-sample.csv"),
        ("cicids2017", "cicids2017/sample.csv"),
        ("beamforming-beyond", "6g-beamforming/beamforming.csv"),
    ],
)
def test_every_run_is_valid_on_the_real_sample(real_data, tmp_path, name, sample):
    settings = {"data.path": real_data / sample, "seeds": 1, "rounds": 2}
    plan = gradwire.dry_run(name, settings, out=tmp_path, quiet=True)
    assert len(plan) == RUNS_PER_SEED[name]


def test_the_first_papers_frameworks_score_as_in_plain_pytorch_under_adam(tmp_path):
    repeat = runpy.run_path(Path(__file__).with_name("plain_pytorch.py"))["Repetition"]
    synthetic = {"data.path": None, "data.rows": 60, "data.task": "multiclass", "nodes": 4}
    narrow = ["data.partition=dirichlet", "seeds=1", "rounds=6", "per_framework.federated.rounds=2"]
    done = gradwire.campaign("cicids2017", synthetic, *narrow, out=tmp_path, quiet=True)
    assert len(done.runs) == 5
    for run in done.runs.values():
        plain = repeat(run.folder).scores()
        assert {name: run.summary[name] for name in plain} == pytest.approx(plain, rel=1e-3)
