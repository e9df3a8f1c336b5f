import os
import signal
import socket
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

import gradwire
from gradwire.launch.launcher import Placement, open_launcher
from gradwire.launch.local import LocalLauncher
from support import SMALL, read_until, started, words

# A shell starts a background job deaf to Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests' tables and keys out of the user's folders."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["GRADWIRE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the samples of public data sets are not beside this checkout")
    return folder


class WarmLauncher(LocalLauncher):
    """One fork server for all of a session's small runs: a new one takes longer than they do."""

    def close(self):
        pass


@pytest.fixture(scope="session")
def warm_launcher():
    launcher = WarmLauncher(Placement())
    yield launcher
    LocalLauncher.close(launcher)


@pytest.fixture
def train(tmp_path, monkeypatch, warm_launcher):
    """A small real run, with any settings changed."""
    monkeypatch.setattr(
        "gradwire.verbs.training.open_launcher",
        lambda placement: warm_launcher if placement == Placement() else open_launcher(placement),
    )
    folders = (tmp_path / f"run-{number}" for number in count())
    return lambda *changes, **settings: gradwire.run(
        SMALL, *changes, out=next(folders), quiet=True, **settings
    )


@pytest.fixture
def background():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(started(*arguments, **options))


@pytest.fixture
def port():
    """The first of three that are free, below those that the system hands out."""
    lowest = 21_000 + 99 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    for first in range(lowest, lowest + 99, 3):
        with suppress(OSError), ExitStack() as stack:
            for offset in range(3):
                stack.enter_context(socket.create_server(("127.0.0.1", first + offset)))
            return first
    raise AssertionError("no free ports")


@pytest.fixture
def serve(background, port, tmp_path):
    """Starts `serve` on loopback. Returns its process, and the words after `gradwire` to paste."""

    def start(settings, *arguments):
        options = ["--listen", f"127.0.0.1:{port}", "--out", tmp_path / "served"]
        process = background("serve", *arguments, *words(settings), *options)
        return process, read_until(process, "gradwire join").split()[1:]

    return start


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, and a folder's may share an engine or a cluster."""
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in ("containers", "kubernetes") else f"{folder}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
