import signal

import psutil
import pytest

import gradwire
from gradwire.launch.standby import SUPERVISE
from support import (
    SMALL,
    command,
    is_gone,
    participant,
    rounds_recorded,
    started,
    wait_until,
    words,
)

ENDLESS = SMALL | {"framework": "splitfed", "rounds": 5000, "dropout.rate": 0}


@pytest.fixture
def running(tmp_path):
    """A run that has recorded two rounds. Whatever the test does to it, no process may remain."""
    with started("run", *words(ENDLESS), "--quiet", "--out", tmp_path) as process:
        wait_until(lambda: rounds_recorded(tmp_path) >= 2)
        family = process.children(recursive=True)
        yield process
        process.kill() if process.poll() is None else None
        wait_until(lambda: all(map(is_gone, family)), seconds=30)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_says_so(running, tmp_path, number):
    running.send_signal(number)
    assert running.wait(60) == 1
    assert running.stderr.read() == "gradwire: interrupted\n"
    assert gradwire.Run(tmp_path).summary["status"] == "interrupted"


def test_nobody_outlives_a_killed_orchestrator_not_even_a_frozen_node(running, tmp_path):
    frozen = participant(tmp_path, "node-0")
    frozen.suspend()
    running.kill()
    assert wait_until(lambda: is_gone(frozen))


def test_nobody_outlives_a_killed_orchestrator_and_supervisor(running, tmp_path):
    node = participant(tmp_path, "node-0")
    node.suspend()
    node.parent().kill()
    running.kill()
    assert wait_until(lambda: is_gone(node))


def test_everything_listens_on_loopback_and_no_command_line_holds_a_secret(running):
    family = [running, *running.children(recursive=True)]
    sockets = [socket for process in family for socket in process.net_connections()]
    listening = [socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN]
    assert len(listening) == 3
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}
    assert {process.cmdline()[-1] for process in family[1:]} == {SUPERVISE}


def test_a_participant_that_dies_before_it_dials_ends_the_run(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "if 'supervisor' in sys.orig_argv[-1]:\n"
        "    os.register_at_fork(after_in_child=lambda: os._exit(3))\n"
    )
    done = command(
        "run",
        *words(SMALL),
        "--out",
        tmp_path / "out",
        env={"PYTHONPATH": str(tmp_path), "GRADWIRE_CACHE": str(tmp_path / "cache")},
    )
    assert done.returncode == 1
    assert "died or stopped answering" in done.stderr


def test_divergence_is_a_failure_and_does_not_stop_a_comparison(tmp_path):
    wild = {"per_framework.federated.train": {"optimizer": "sgd", "lr": 1e30}, "rounds": 1}
    with pytest.raises(
        gradwire.RunError, match=r"federated: .* node-\d diverged to nan .* train.lr"
    ):
        gradwire.compare(SMALL, wild, out=tmp_path, quiet=True)
    statuses = gradwire.Comparison(tmp_path).results.set_index("framework").status
    assert statuses.pop("federated") == "failed"
    assert list(statuses) == ["completed"] * 5


def test_a_fork_server_that_dies_fails_one_run_of_a_campaign(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "{settings: {nodes: 2, data.rows: 200}, grid: {rounds: [9999, 1]}}"
    )
    with started("campaign", tmp_path / "c.yaml", "--quiet", "--out", tmp_path / "out") as process:
        first = tmp_path / "out/federated_rounds-9999_seed-0"
        wait_until(lambda: rounds_recorded(first))
        participant(first, "node-0").parent().kill()
        assert process.wait(90) == 1
    assert list(gradwire.Campaign(tmp_path / "out").results.status) == ["failed", "completed"]
