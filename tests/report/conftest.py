"""A few real folders, each trained once, however many processes run the tests."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import gradwire
from report.samples import CLASSES, NOTE, TITLE, TUNING

MLP = {"model.name": "beamforming-mlp", "train.batch_size": 32, "train.lr": 0.01}


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def made(name, make):
        folder, done = shared / f"report-{name}", shared / f"report-{name}.done"
        with FileLock(shared / f"report-{name}.lock"):
            if not done.exists():
                make(folder)
                done.touch()
        return folder

    return made


@pytest.fixture(scope="session")
def campaign(once):
    """Four frameworks, two tunings and two seeds, on 23 classes with awkward names."""

    def make(folder):
        random, labels = np.random.default_rng(0), np.arange(30 * len(CLASSES)) % len(CLASSES)
        rows = random.normal(size=(len(CLASSES), 6))[labels] * 3 + random.normal(size=(690, 6))
        data = folder.with_suffix(".csv")
        frame = pd.DataFrame(rows).add_prefix("x").assign(label=np.array(CLASSES)[labels])
        frame.to_csv(data, index=False)
        design = {
            "title": TITLE,
            "notes": [NOTE],
            "settings": MLP | {"data.path": str(data), "nodes": 4, "rounds": 3},
            "grid": {
                "tuning": {TUNING: {"train.l2": 0}, "l2": {"train.l2": 0.01}},
                "framework": ["centralized", "federated", "splitfed", "gossip"],
            },
            "seeds": 2,
            "published": [
                {
                    "source": "Smith & Jones",
                    "where": {"tuning": "l2"},
                    "accuracy": {"federated": "0.9711", "gossip": ">0.974"},
                    "mb_per_node_round": {"splitfed": "32.6"},
                }
            ],
        }
        gradwire.campaign(design, out=folder, quiet=True)

    return once("campaign", make)


@pytest.fixture(scope="session")
def comparison(once):
    """The first paper's model and batch, on two classes and the second paper's ring of three."""
    settings = {"nodes": 3, "rounds": 2, "data.rows": 200, "data.task": "binary"}
    plain = {"model.kernels": "plain"}
    return once("compare", lambda out: gradwire.compare(settings, plain, out=out, quiet=True))


@pytest.fixture(scope="session")
def troubled(once):
    """A run with real faults, and a target that any model reaches."""
    settings = MLP | {"nodes": 3, "rounds": 5, "data.rows": 400, "evaluation.target": 0.01}
    faults = [
        {"who": "node-1", "round": 1, "rounds": 2},
        {"who": "node-2", "round": 2, "mode": "disconnect", "rounds": 1},
        {"who": "aggregator", "round": 4, "rounds": 1},
    ]

    def make(out):
        gradwire.run(settings, framework="splitfed", faults=faults, out=out, quiet=True)
        gradwire.report(out)

    return once("troubled", make)


@pytest.fixture
def copy(tmp_path):
    """For a test that changes a folder."""
    models = shutil.ignore_patterns("*.safetensors")
    return lambda folder: shutil.copytree(folder, tmp_path / folder.name, ignore=models)


@pytest.fixture(scope="session")
def questions(once):
    """A corner of four packaged campaigns, on synthetic flows."""
    corners = {
        "compression": "framework=splitfed grid.protocol=paper,handoff,handoff-mixed",
        "poisoning": "grid.framework=federated,splitfed grid.attack=none,sign-flip "
        "grid.aggregation.algorithm=fedavg,clip",
        "privacy": "framework=centralized grid.architecture=small-mlp grid.privacy.epsilon=null,3 "
        "data.validation=0.2",
        "disclosure": "grid.architecture=beamforming-mlp grid.model.cut=dense1,dense7 "
        "privacy.activation_noise=0",
    }

    def make(folder):
        for name, corner in corners.items():
            small = {"data.path": None, "data.rows": 300, "nodes": 4, "seeds": 1}
            gradwire.campaign(
                name, small, "rounds=2", *corner.split(), out=folder / name, quiet=True
            )

    return once("questions", make)
