"""Every command, cold from the shell and warm from Python, on a small table and a large one.

The table's shape is unlike those that gradwire was tuned on. Each call has an empty data cache.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, chdir, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gradwire
from harness import scratch

SIZES = {"small": 2_000, "large": 500_000}
GRADWIRE = [sys.executable, "-m", "gradwire"]
JOB = ["data.path=../flows.csv", "model.name=small-mlp", "rounds=2"]
CAMPAIGN = "{grid: {framework: [federated, gossip], nodes: [2, 4]}}"
ADDRESS = "127.0.0.1:7070"
RUN = "../compared/federated"


def measure() -> dict[str, Any]:
    report: dict[str, dict[str, float]] = {}
    for size, rows in SIZES.items():
        with scratch() as folder, chdir(folder):
            _flows(rows).to_csv("flows.csv", index=False)
            Path("grid.yaml").write_text(CAMPAIGN)
            _seconds(partial(gradwire.compare, *JOB, out="../compared", quiet=True))
            for name, (from_shell, from_python) in _commands().items():
                figures, tries = report.setdefault(name, {}), 2 if size == "small" else 1
                figures[f"{size}, shell"] = min(_seconds(from_shell) for _ in range(tries))
                figures[f"{size}, Python"] = min(_seconds(from_python) for _ in range(tries))
    return report


def _commands() -> dict[str, tuple[Callable[[], object], Callable[[], object]]]:
    def both(verb: str, *arguments: str, **options: Any) -> tuple[Any, Any]:
        flags = [f"--{name}" + f"={v}" * (v is not True) for name, v in options.items()]
        function = partial(getattr(gradwire, verb), *arguments, **options)
        return partial(_shell, verb, *arguments, *flags), function

    def refused() -> None:
        with suppress(gradwire.InputError):
            gradwire.run("rounds=0")

    grid = ["../grid.yaml", *JOB]
    serving = both("serve", *JOB, "nodes=2", listen=ADDRESS, keys="keys", quiet=True)
    return {
        "--help": (partial(_shell, "--help"), lambda: None),
        "a bad setting": (partial(_shell, "run", "rounds=0", status=2), refused),
        "inspect": both("inspect", "../flows.csv"),
        "plan": (partial(_shell, "plan", *JOB), partial(gradwire.plan, *JOB, quiet=True)),
        "run": both("run", *JOB, quiet=True),
        "serve, and two that join": tuple(partial(_served, serve) for serve in serving),
        "compare": both("compare", *JOB, quiet=True),
        "campaign --dry-run": (
            partial(_shell, "campaign", *grid, "--dry-run"),
            partial(gradwire.dry_run, *grid, quiet=True),
        ),
        "campaign": both("campaign", *grid, quiet=True),
        "report": both("report", "../compared"),
        "predict": both("predict", RUN, "../flows.csv", out="answers.csv", quiet=True),
        "export onnx": both("export", "onnx", RUN),
        "export compose": both("export", "compose", *JOB),
        "export kubernetes": both("export", "kubernetes", *JOB),
        "keys": both("keys", "keys"),
    }


def _flows(rows: int) -> pd.DataFrame:
    stream = np.random.default_rng(1)
    kind = stream.choice(5, rows, p=[0.7, 0.15, 0.1, 0.04, 0.01])
    sizes = stream.lognormal(kind[:, None] * stream.random(37), 1, (rows, 37)).round(2)
    frame = pd.DataFrame(sizes).add_prefix("count ").mask(stream.random((rows, 37)) < 0.01)
    texts = {f"text {n}": stream.choice(list("abcdefghi"[:n]), rows) for n in (3, 9)}
    return frame.assign(**texts, label=np.array(["normal", "dos", "scan", "bot", "worm"])[kind])


def _served(serve: Callable[..., Any]) -> None:
    gradwire.keys("keys")
    join = [*GRADWIRE, "join", ADDRESS, "--token-file=keys/nodes/token"]
    with ExitStack() as nodes:
        for _ in range(2):
            nodes.enter_context(subprocess.Popen(join, stderr=subprocess.DEVNULL))
        serve()


def _shell(*arguments: str, status: int = 0) -> None:
    done = subprocess.run([*GRADWIRE, *arguments], capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(done.stderr)


def _seconds(work: Callable[[], object]) -> float:
    """In a folder beside the table, which is emptied first."""
    Path("desk").mkdir(exist_ok=True)
    for left in Path("desk").iterdir():
        shutil.rmtree(left) if left.is_dir() else left.unlink()
    with chdir("desk"), redirect_stdout(None):
        os.environ["GRADWIRE_CACHE"] = str(Path("cache").absolute())
        started = time.perf_counter()
        work()
        return round(time.perf_counter() - started, 2)
