import pandas as pd
import pytest
import yaml

import gradwire
from support import SMALL

GRID = {
    "settings": SMALL
    | {"nodes": 2, "rounds": 12, "model.name": "beamforming-mlp", "checkpoints.every": 2},
    "grid": {"framework": ["centralized", "splitfed"], "data.partition": ["iid", "dirichlet"]},
    "seeds": 2,
}
REPEATABLE = [
    *("folder", "data.partition", "status", "rounds"),
    *("model_sha256", "loss", "accuracy", "macro_f1", "payload_bytes"),
]


@pytest.fixture(scope="session")
def grid_file(tmp_path_factory):
    """Eight points, and six runs."""
    path = tmp_path_factory.mktemp("campaign") / "grid.yaml"
    path.write_text(yaml.safe_dump(GRID, sort_keys=False))
    return path


@pytest.fixture(scope="module", autouse=True)
def one_fork_server(warm_launcher):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gradwire.campaigns.session.open_launcher", lambda _: warm_launcher)
        yield


@pytest.fixture(scope="module")
def undisturbed(grid_file, one_fork_server):
    return gradwire.campaign(grid_file, out=grid_file.with_name("undisturbed"), quiet=True)


@pytest.fixture
def assert_as_undisturbed(undisturbed):
    def check(folder):
        results = gradwire.Campaign(folder).results
        pd.testing.assert_frame_equal(
            results[REPEATABLE], undisturbed.results[REPEATABLE], check_exact=True
        )

    return check
