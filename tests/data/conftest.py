import numpy as np
import pandas as pd
import pytest

from gradwire_core.data.prepare import prepare
from gradwire_core.schema.data import DataSettings


@pytest.fixture
def flows():
    """A clean table of no known layout."""
    random = np.random.default_rng(0)
    rows = 200
    return pd.DataFrame(
        {
            "Größe": random.normal(0, 30, rows).round(2),
            "bytes": random.choice(5_000_000, rows, replace=False),
            "rate": random.lognormal(5, 2, rows).round(4),
            "site": random.choice(["Zürich", "Oslo", "New York"], rows),
            "Label": random.permutation(["Normal"] * 120 + ["Scan"] * 50 + ["Störung"] * 30),
        }
    )


@pytest.fixture
def load(tmp_path):
    """Prepare a frame, a text or some bytes as a file."""

    def load(content, name="flows.csv", seed=0, **settings):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return prepare(DataSettings(path=path, **settings), seed)

    return load
