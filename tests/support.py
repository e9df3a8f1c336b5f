"""Shared by the tests that start real runs."""

import csv
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest
from safetensors.torch import load_file

import gradwire

GRADWIRE = [sys.executable, "-m", "gradwire"]
SMALL = {"nodes": 4, "rounds": 3, "data.rows": 400, "train.batch_size": 32}
TINY = SMALL | {"model.name": "beamforming-mlp"}
NETWORKED = ["federated", "split", "splitfed", "gossip", "decentralized-splitfed"]


def words(settings):
    return [f"{name}={value}" for name, value in settings.items()]


def _line(arguments, host):
    return [*(host.prefix if host else []), *GRADWIRE, *map(str, arguments)]


def command(*arguments, host=None, **options):
    return subprocess.run(_line(arguments, host), capture_output=True, text=True, **options)


@contextmanager
def started(*arguments, host=None, **options):
    """A command in the background, which does not outlive the test."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(_line(arguments, host), **pipes | options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def read_until(process, text):
    """The next line of its output that holds `text`."""
    return next(line for line in process.stdout if text in line)


def bytes_sent(folder):
    summary = gradwire.Run(folder).summary
    return summary["socket_bytes"] + summary["control_bytes"] + summary["retransmitted_bytes"]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def rounds_recorded(folder):
    path = folder / "rounds.csv"
    return len(path.read_text().splitlines()) - 1 if path.exists() else 0


def participant(folder, name):
    """Each line of a participant's log names its process."""
    log = folder / "logs" / f"{name}.log"
    text = wait_until(lambda: log.exists() and "]" in log.read_text() and log.read_text())
    return psutil.Process(int(re.findall(r"\[(\d+)\] ", text)[-1]))


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def final_models(run):
    names = run.summary["model"]["final_models"]
    if len(names) == 1:
        return [load_file(run.folder / "model.safetensors")]
    return [load_file(run.folder / "models" / f"{name}.safetensors") for name in names]


def assert_same_weights(actual, expected):
    """By norm, because rounding can tip a near tie in the pool and so move a few weights more."""
    assert actual.keys() == expected.keys()
    for name, weight in expected.items():
        assert (actual[name] - weight).norm() <= 5e-5 * weight.norm(), name


def site_file(path, classes, rows=200, **extra):
    stream = np.random.default_rng(len(path.name) + rows)
    kind = stream.integers(len(classes), size=rows)
    frame = pd.DataFrame({"bytes": stream.normal(kind), "rate": stream.normal(size=rows)} | extra)
    frame.assign(label=np.array(classes)[kind]).to_csv(path, index=False)
    return path


def events(folder):
    """(round, participant, event) of each line so far."""
    path = folder / "events.csv"
    rows = csv.DictReader(path.read_text().splitlines() if path.exists() else [])
    return [(int(row["round"]), row["participant"], row["event"]) for row in rows]


def times(folder, name, event):
    return sum(noted[1:] == (name, event) for noted in events(folder))


def soak(*values):
    """A case that only `make soak` has time for."""
    return pytest.param(*values, marks=pytest.mark.soak)
