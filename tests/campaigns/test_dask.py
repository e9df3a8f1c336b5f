"""A real scheduler and two workers, each on a host of its own, with no disk in common."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from hosts import private_host
from support import is_gone, rounds_recorded, started, wait_until

pytest.importorskip("distributed")

SCHEDULER = "tcp://10.0.0.1:8786"
DASK = [sys.executable, "-m", "dask"]


class Cluster:
    def __init__(self, stack, switch, folder, hidden):
        self._stack, self._folder = stack, folder
        switch.shell("ip link add lan up type bridge", "ip address add 10.0.0.254/24 dev lan")
        head, self.desk, *hosts = (switch.another() for _ in range(4))
        for number, host in enumerate([head, self.desk, *hosts], start=1):
            host.plug(switch, "lan", f"10.0.0.{number}")
        self._start([*head.prefix, *DASK, "scheduler", "--host=10.0.0.1", "--no-dashboard"])
        hide = "".join(f"mount -t tmpfs none {path} && " for path in hidden)
        blind = ["unshare", "--mount", "sh", "-c", f'{hide}exec "$@"', "sh"]
        worker = [*DASK, "worker", SCHEDULER, "--nthreads=1", "--no-nanny", "--no-dashboard"]
        self.workers = [
            self._start([*host.prefix, *blind, *worker, f"--local-directory={folder / str(n)}"])
            for n, host in enumerate(hosts)
        ]

    def rounds_done(self, worker):
        """Of the run that it is conducting."""
        runs = (self._folder / str(worker)).glob("*/*/*/run")
        with suppress(FileNotFoundError):  # it has just ended
            return max(map(rounds_recorded, runs), default=0)
        return 0

    def _start(self, command):
        process = self._stack.enter_context(psutil.Popen(command, stderr=subprocess.DEVNULL))
        self._stack.callback(lambda: is_gone(process) or process.kill())
        return process


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def cluster(tmp_path, out):
    with private_host("mount") as switch, ExitStack() as stack:
        yield Cluster(stack, switch, tmp_path, hidden=[out, os.environ["GRADWIRE_CACHE"]])


def test_a_lost_workers_run_is_done_again_and_nothing_outlives_a_campaign(
    cluster, grid_file, out, assert_as_undisturbed
):
    doomed, survivor = cluster.workers
    arguments = ["campaign", grid_file, "--dask", SCHEDULER, "--out"]
    with started(*arguments, out / "whole", host=cluster.desk) as campaign:
        wait_until(lambda: 0 < cluster.rounds_done(0) < 8)
        orphans = doomed.children(recursive=True)
        doomed.kill()
        assert campaign.wait(250) == 0, campaign.stderr.read()
    assert_as_undisturbed(out / "whole")
    assert len(orphans) >= 3
    assert all(map(is_gone, orphans))

    plugin = shutil.copy(Path(__file__).parents[2] / "examples" / "median.py", out)
    endless = ["rounds=100000", "framework=federated", "data.partition=iid", "seeds=1"]
    endless.append(f"aggregation.algorithm={plugin}:median")  # which the worker cannot see
    with started(*arguments, out / "endless", *endless, host=cluster.desk) as campaign:
        wait_until(lambda: cluster.rounds_done(1))
        [first] = survivor.children()
        first.terminate()
        wait_until(lambda: set(survivor.children()) - {first})
        campaign.kill()
    wait_until(lambda: not survivor.children())
