"""Time the tuned kernels beside plain PyTorch, on one thread, and print the figures as JSON."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.functional import conv2d, cross_entropy

from gradwire_core import linux
from gradwire_core.learning.optimizer import Optimizer
from gradwire_core.models import nids_cnn
from gradwire_core.models.kernels import accelerate
from gradwire_core.schema.learning import TrainSettings

CLASSES = 9
CUT = 2  # After the first convolution, in both models.
CASES = ("nids-cnn:256", "nids-cnn:16", "nids-cnn:1024", "other-cnn:256")
VARIANTS = ("plain", "tuned", "plain+allocator", "tuned+allocator")


def other_cnn(features: int, classes: int) -> nn.Sequential:
    """Padding, wider filters and smaller pools: a model that the kernels were not tuned to."""
    return nn.Sequential(
        nn.Unflatten(1, (2, features // 2)),
        nn.Sequential(nn.Conv1d(2, 32, 7, padding="same"), nn.ReLU(), nn.MaxPool1d(2)),
        nn.Sequential(nn.Conv1d(32, 96, 5, padding=2), nn.ReLU(), nn.MaxPool1d(4)),
        nn.Sequential(nn.Conv1d(96, 48, 3), nn.ReLU(), nn.MaxPool1d(2), nn.Flatten()),
        nn.Linear(48 * ((features // 16 - 2) // 2), classes),
    )


MODELS = {"nids-cnn": (nids_cnn.build, 91), "other-cnn": (other_cnn, 512)}


def measure(cases: Sequence[str] = CASES, repeats: int = 3, seconds: float = 0.4) -> dict[str, Any]:
    """Milliseconds by "model:batch", task and variant: the best of `repeats` fresh processes."""
    report: dict[str, Any] = {"floor_ms": _floor(seconds)}
    for case in cases:
        runs = [
            {variant: _in_fresh_process(case, variant, seconds) for variant in VARIANTS}
            for _ in range(repeats)
        ]
        report[case] = {}
        for task in runs[0]["plain"]:
            best = {variant: min(run[variant][task] for run in runs) for variant in VARIANTS}
            report[case][task] = {
                "ms": best,
                "speedup": round(best["plain"] / best["tuned"], 2),
                "speedup+allocator": round(best["plain+allocator"] / best["tuned+allocator"], 2),
            }
    return report


def _in_fresh_process(case: str, variant: str, seconds: float) -> dict[str, float]:
    command = [sys.executable, __file__, case, f"--only={variant}", f"--seconds={seconds}"]
    timings: dict[str, float] = json.loads(subprocess.check_output(command))
    return timings


def _time_tasks(case: str, variant: str, seconds: float) -> dict[str, float]:
    if variant.endswith("+allocator"):
        linux.keep_freed_memory()
    torch.manual_seed(0)
    name, rows = case.split(":")
    build, features = MODELS[name]
    x, labels = torch.rand(int(rows), features), torch.randint(CLASSES, (int(rows),))
    model = build(features, CLASSES)
    initial = {key: value.clone() for key, value in model.state_dict().items()}
    whole, update_whole = _trainable(model, variant)
    front, update_front = _trainable(model[:CUT], variant)
    back, update_back = _trainable(model[CUT:], variant)

    def step() -> None:
        cross_entropy(whole(x), labels).backward()
        update_whole()

    def split_step() -> None:
        sent = front(x)
        received = sent.detach().requires_grad_()
        cross_entropy(back(received), labels).backward()
        update_back()
        sent.backward(received.grad)
        update_front()

    @torch.inference_mode()
    def evaluation() -> None:
        whole(x)

    # Training kills units, which would flatter a backward pass that skips them.
    return {
        task.__name__: _milliseconds(task, seconds, lambda: model.load_state_dict(initial))
        for task in (evaluation, step, split_step)
    }


def _trainable(layers: nn.Sequential, variant: str) -> tuple[nn.Module, Callable[[], None]]:
    if variant.startswith("tuned"):
        return accelerate(layers), Optimizer(layers.parameters(), TrainSettings()).step
    adam = torch.optim.Adam(layers.parameters())

    def update() -> None:
        adam.step()
        adam.zero_grad()

    return layers, update


def _floor(seconds: float) -> float:
    """The forward pass of nids-cnn's second convolution at batch 256, computed directly."""
    x, weight = (
        torch.rand(shape).contiguous(memory_format=torch.channels_last)
        for shape in ((256, 128, 1, 126), (64, 128, 1, 3))
    )
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return _milliseconds(lambda: conv2d(x, weight), seconds)
    finally:
        torch.set_num_threads(threads)


def _milliseconds(
    task: Callable[[], object], seconds: float, reset: Callable[[], object] = lambda: None
) -> float:
    """The median CPU time of a call, page faults included, after one call to warm up."""
    task()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        reset()
        start = time.process_time()
        task()
        times.append(time.process_time() - start)
    return round(1000 * statistics.median(times), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="MODEL:BATCH")
    parser.add_argument("--repeats", type=int, default=3, help="processes for each figure")
    parser.add_argument("--seconds", type=float, default=0.4, help="to spend on each task")
    parser.add_argument("--only", choices=VARIANTS, help="time the first case in this process")
    options = parser.parse_args()
    if options.only:
        torch.set_num_threads(1)
        report = _time_tasks(options.cases[0], options.only, options.seconds)
    else:
        report = measure(options.cases, options.repeats, options.seconds)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
