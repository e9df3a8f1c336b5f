"""A campaign with `--on docker`, for real."""

import pytest

import gradwire
from support import SMALL

pytestmark = pytest.mark.timeout(1800)  # the first build downloads torch


def test_two_runs_at_a_time_give_the_local_models(inventory, image, tmp_path):
    settings = SMALL | {"nodes": 2, "rounds": 2, "model.name": "beamforming-mlp"}
    design = {"settings": settings, "grid": {"framework": ["federated", "splitfed", "gossip"]}}
    local = gradwire.campaign(design, out=tmp_path / "local", quiet=True)
    contained = gradwire.campaign(
        design, on="docker", image=image, jobs=2, out=tmp_path / "docker", quiet=True
    )
    assert list(contained.results.status) == ["completed"] * 3
    assert contained.results.model_sha256.equals(local.results.model_sha256)
