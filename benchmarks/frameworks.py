"""Every framework, small and large, from the command line and from Python, beside plain PyTorch."""

import json
import sys
from functools import partial
from typing import Any

from gradwire_core.frameworks import FRAMEWORKS
from harness import Settings, alternate, figures_from, gradwire_run, scratch, table

SIZES = {"small": (256, 15), "large": (4096, 4)}  # rows per node, and rounds


def measure(repeats: int = 2) -> dict[str, Any]:
    report = {}
    for size, (rows, rounds) in SIZES.items():
        with scratch() as folder:
            job = {**table(folder, 8 * rows), "rounds": rounds}
            contenders = {}
            for interface in ("command line", "python"):
                contenders[f"plain torch, beside {interface}"] = partial(
                    figures_from, "plain_torch.py", 6 * rows
                )
                for name in FRAMEWORKS:
                    settings = job | {"framework": name}
                    contenders[f"{name}, {interface}"] = partial(
                        _run, settings, interface == "python"
                    )
            report[size] = alternate(contenders, repeats)
    return report


def _run(settings: Settings, python_api: bool) -> dict[str, float]:
    watched = gradwire_run(settings, python_api=python_api)
    return {
        "rows_per_s": int(watched.rounds[-1]["rows_processed"]) / watched.round_seconds,
        "first_round_s": watched.round_ends[0],
        "total_s": watched.seconds,
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
