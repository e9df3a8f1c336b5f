"""What the benchmarks of whole runs share: a table of the right size, and a stopwatch outside."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

FEATURES, CLASSES = 91, 9  # as in 5G-NIDD, which gives nids-cnn the paper's size
HELD_OUT = 256  # rows for validation, and as many for the test
Settings = Mapping[str, object]


@dataclass
class Watched:
    round_ends: list[float] = field(default_factory=list)  # seconds since the launch
    memory_mib: list[float] = field(default_factory=list)  # PSS of all processes, sampled
    descriptors: list[int] = field(default_factory=list)
    sampled_in: list[int] = field(default_factory=list)  # the round of each sample
    seconds: float = 0
    rounds: list[dict[str, str]] = field(default_factory=list)

    @property
    def round_seconds(self) -> float:
        """The median. The first round also warms up, and the last also collects the models."""
        return statistics.median(b - a for a, b in pairwise(self.round_ends[:-1]))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gradwire-bench-") as folder:
        yield Path(folder)


def table(folder: Path, rows: int, features: int = FEATURES, classes: int = CLASSES) -> Settings:
    """Write random rows, and return the settings under which exactly `rows` of them train."""
    total, stream = rows + 2 * HELD_OUT, np.random.default_rng(0)
    frame = pd.DataFrame(stream.standard_normal((total, features), np.float32)).add_prefix("x")
    path = folder / f"{rows}x{features}.parquet"
    frame.assign(label=stream.integers(classes, size=total)).to_parquet(path)
    return {
        "data.path": path,
        "data.scaler": "zscore",
        "data.test": HELD_OUT / total,
        "data.validation": HELD_OUT / (total - HELD_OUT),
        "evaluation.every": 0,
    }


def gradwire_run(settings: Settings, *, python_api: bool = False) -> Watched:
    """With an empty data cache, so that reading the file is part of the start-up."""
    with scratch() as folder:
        words, out = [f"{name}={value}" for name, value in settings.items()], folder / "run"
        if python_api:
            command = ["-c", f"import gradwire; gradwire.run(*{words}, out={str(out)!r})"]
        else:
            command = ["-m", "gradwire", "run", *words, f"--out={out}"]
        watched = watch(
            [[sys.executable, *command]], out / "rounds.csv", {"GRADWIRE_CACHE": str(folder)}
        )
        with (out / "rounds.csv").open() as file:
            watched.rounds = list(csv.DictReader(file))
    return watched


def watch(
    commands: Iterable[Sequence[str]], rounds: Path, environment: Mapping[str, str]
) -> Watched:
    """Run the commands side by side. `rounds` gets a header, and then a line as each round ends."""
    watched, start, next_sample = Watched(), time.perf_counter(), 0.0
    options: dict[str, Any] = {"env": os.environ | environment, "stdout": subprocess.DEVNULL}
    processes = [subprocess.Popen(command, **options) for command in commands]
    try:
        is_over = False
        while not is_over:
            time.sleep(0.002)
            codes = [process.poll() for process in processes]
            if any(codes):
                raise RuntimeError(f"{processes[0].args!r} failed")
            is_over, watched.seconds = None not in codes, time.perf_counter() - start
            ended = rounds.read_bytes().count(b"\n") - 1 if rounds.exists() else 0
            watched.round_ends += [watched.seconds] * (ended - len(watched.round_ends))
            if watched.seconds > next_sample and not is_over:
                _sample(watched)
                # Reading PSS is slow, so it gets a twentieth of one core at most.
                next_sample = watched.seconds + 20 * (time.perf_counter() - start - watched.seconds)
    finally:
        for process in processes:
            process.kill()
            process.wait()
    return watched


def _sample(watched: Watched) -> None:
    memory = descriptors = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            memory += process.memory_full_info().pss
            descriptors += process.num_fds()
    watched.memory_mib.append(memory / 2**20)
    watched.descriptors.append(descriptors)
    watched.sampled_in.append(len(watched.round_ends) + 1)


def alternate(
    contenders: Mapping[str, Callable[[], Mapping[str, float]]], repeats: int
) -> dict[str, dict[str, float]]:
    """Each figure's median. The contenders take turns, so that a slow minute hits them all."""
    turns = [{name: contender() for name, contender in contenders.items()} for _ in range(repeats)]
    return {
        name: {
            key: round(statistics.median(turn[name][key] for turn in turns), 4) for key in figures
        }
        for name, figures in turns[0].items()
    }


def median_cpu_seconds(work: Callable[[], object]) -> float:
    """Of five tries on this thread."""
    return statistics.median(timeit.repeat(work, timer=time.thread_time, repeat=5, number=1))


def figures_from(script: str, *arguments: object, **environment: str) -> dict[str, float]:
    """Run another benchmark file in a fresh process, and read the JSON that it prints."""
    command = [sys.executable, str(Path(__file__).with_name(script)), *map(str, arguments)]
    return dict(json.loads(subprocess.check_output(command, env=os.environ | environment)))
