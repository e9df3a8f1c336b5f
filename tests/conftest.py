import os
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

import gradwire
from support import SMALL

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests' tables out of the user's cache."""
    os.environ["GRADWIRE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the samples of public data sets are not beside this checkout")
    return folder


@pytest.fixture
def train(tmp_path):
    """A small real run, with any settings changed."""
    folders = (tmp_path / f"run-{number}" for number in count())
    return lambda *changes, **settings: gradwire.run(
        SMALL, *changes, out=next(folders), quiet=True, **settings
    )
