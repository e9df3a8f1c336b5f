"""`make soak`: long runs that the quick suite has no time for."""

import random
import time
from contextlib import suppress

import psutil
import pytest
import yaml

import gradwire
from support import NETWORKED, TINY, events, is_gone, participant, rounds_recorded, words

pytestmark = [pytest.mark.soak, pytest.mark.timeout(3600)]

ROUNDS, NODES = 200, 6
SLOW_MODEL = """
import ctypes
from torch import nn

class Slow(nn.Linear):
    def forward(self, rows):
        if self.training and len(rows) < 200:
            ctypes.PyDLL(None).sleep(601)  # it keeps the interpreter's lock, too
        return super().forward(rows)

def build(features, classes):
    return nn.Sequential(Slow(features, 8), nn.Linear(8, classes))
"""


def script(draws):
    """About one fault in two rounds, on nodes and servers alike."""
    names = ["aggregator", "backend", *(f"node-{node}" for node in range(NODES))]
    for number in range(1, ROUNDS + 1):
        for who in draws.sample(names, draws.choice([0, 0, 0, 1, 1, 2])):
            mode = draws.choices(["kill", "disconnect", "hang"], [4, 4, 1])[0]
            length = draws.choice([{}, {}, {"rounds": 2}, {"seconds": draws.uniform(0.01, 0.5)}])
            yield {"who": who, "round": number, "mode": mode, **length}


def usage(process):
    """Of the orchestrator and its supervisor, which live throughout, and of the largest other."""
    figures = []
    for one in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            figures.append((one.num_fds(), one.num_threads(), one.memory_info().rss))
    return [*figures[:2], tuple(map(max, zip(*figures[2:], strict=True)))]


@pytest.mark.parametrize("framework", NETWORKED)
def test_mixed_faults_bring_no_hang_and_no_leak(background, tmp_path, framework):
    draws, out = random.Random(framework), tmp_path / "run"
    (tmp_path / "faults.yaml").write_text(yaml.safe_dump({"faults": list(script(draws))}))
    settings = TINY | {"framework": framework, "nodes": NODES, "rounds": ROUNDS}
    line = [tmp_path / "faults.yaml", *words(settings), "liveness.timeout=3", "--quiet"]
    process = background("run", *line, "--out", out)
    samples, family, next_kill = {}, set(), 10
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, ValueError):
            samples[done := rounds_recorded(out)] = usage(process)
            family.update(process.children(recursive=True))
            if next_kill <= done < ROUNDS - 10:  # and some that nobody scheduled
                next_kill = done + draws.randint(5, 20)
                participant(out, f"node-{draws.randrange(NODES)}").kill()
        time.sleep(0.05)
    assert process.returncode == 0, process.stderr.read()
    assert list(gradwire.Run(out).rounds["round"]) == list(range(1, ROUNDS + 1))
    assert sum(event == "returned" for _, _, event in events(out)) > ROUNDS / 3
    assert not [log.name for log in out.glob("logs/*") if "Traceback" in log.read_text()]
    assert all(map(is_gone, family))

    def peak(first, last, who, what):
        return max(sample[who][what] for done, sample in samples.items() if first <= done < last)

    for who in range(3):
        for what, slack in enumerate([10, 10, 30e6]):  # descriptors, threads and bytes
            assert peak(150, 195, who, what) <= peak(20, 65, who, what) + slack, (who, what)


def test_a_node_that_computes_for_ten_silent_minutes_is_not_dropped(train, tmp_path):
    """Its call to the back end stays open all the while, and its link to the aggregator idles."""
    (tmp_path / "slow.py").write_text(SLOW_MODEL)
    two_steps = {"nodes": 1, "rounds": 1, "train.batch_size": 200, "framework": "splitfed"}
    run = train(two_steps, model={"name": f"{tmp_path}/slow.py:build"})
    assert run.rounds.compute_seconds[0] > 600
    assert events(run.folder) == []
