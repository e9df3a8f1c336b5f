"""Rows a second on loopback, with the paper's protocol and with the hand-off."""

import json
from functools import partial
from typing import Any

from gradwire_core.frameworks import FRAMEWORKS
from harness import Settings, alternate, gradwire_run, scratch, table

SIZES = {"small": (256, 12), "large": (2048, 4)}  # rows per node, and rounds
INT8 = {f"compression.{role}": "int8" for role in ("activations", "gradients", "weights")}
PROTOCOLS = {
    "paper": {},
    "hand-off": {"model.handoff": "auto"},
    "hand-off, int8": {"model.handoff": "auto", **INT8},
}


def measure(repeats: int = 1) -> dict[str, Any]:
    report = {}
    for size, (rows, rounds) in SIZES.items():
        with scratch() as folder:
            job = {**table(folder, 8 * rows), "rounds": rounds}
            contenders = {
                f"{name}, {protocol}": partial(_run, {**job, **own, "framework": name})
                for name, parts in FRAMEWORKS.items()
                for protocol, own in PROTOCOLS.items()
                if parts.is_split
            }
            report[size] = alternate(contenders, repeats)
    return report


def _run(settings: Settings) -> dict[str, float]:
    watched = gradwire_run(settings)
    return {"rows_per_s": int(watched.rounds[-1]["rows_processed"]) / watched.round_seconds}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
