from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gradwire
from gradwire.settings.layers import Layers
from gradwire_core.data.prepare import prepare
from gradwire_core.data.synthetic import PROTOCOLS, generate


@pytest.fixture(scope="session")
def rows():
    """Three classes that overlap, with gaps, and with categories that look like numbers."""
    random = np.random.default_rng(0)
    kind = random.integers(3, size=500)
    frame = pd.DataFrame(
        {
            "id": [f"{number:04}" for number in range(500)],
            "Größe": random.normal(kind, 0.6).round(3),
            "bytes": random.lognormal(5 + kind, 1).round(),
            "site": random.choice(["Zürich", "Oslo", "New York"], 500),
            "mark": random.choice(["4", "52", "cs0", "ef"], 500),
            "Label": np.array(["Normal", "=1+1", "Störung"])[kind],
        }
    )
    frame.loc[::9, "bytes"] = np.nan
    frame.loc[::11, "mark"] = None
    return frame


@pytest.fixture(scope="session")
def run(rows, tmp_path_factory):
    """Two nodes with a model each, tested on a file of the last hundred rows."""
    folder = tmp_path_factory.mktemp("detector")
    rows[:400].to_csv(folder / "train.csv", index=False)
    rows[400:].to_csv(folder / "test.csv", index=False)
    data = {"path": folder, "partition": "dirichlet", "families": {"Normal": "ok"}}
    settings = {"data": data, "train": {"batch_size": 16}, "dropout": {"rate": 0}}
    return gradwire.run(
        settings, framework="split", nodes=2, rounds=2, out=folder / "run", quiet=True
    )


@pytest.fixture(scope="session")
def released():
    """A run on synthetic flows, as version 0.1.0 wrote it. Never write it again."""
    return Path(__file__).parent / "released"


@pytest.fixture(scope="session")
def released_test_rows(released):
    """That run's test rows, as raw columns."""
    experiment = Layers.parse([released / "experiment.yaml"]).experiment()
    table = generate(experiment.data)
    frame = pd.DataFrame(table.values, columns=table.columns)
    frame["protocol"] = np.array(PROTOCOLS)[frame["protocol"].astype(int)]
    frame["label"] = np.array(table.classes)[table.labels]
    return frame.iloc[prepare(experiment.data, experiment.seed).test]
