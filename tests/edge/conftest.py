import socket
from contextlib import ExitStack, suppress

import pytest

from support import read_until, started, words


@pytest.fixture
def background():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(started(*arguments, **options))


@pytest.fixture
def port():
    """The first of three that are free, below those that the system hands out."""
    for first in range(21_000, 22_000, 3):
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
