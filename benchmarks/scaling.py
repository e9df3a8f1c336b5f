"""How time and memory grow with the nodes, the rows and the rounds."""

import json
import statistics
from typing import Any

from harness import Settings, gradwire_run, scratch, table

ROWS = 1024  # per node
CASES = {"8 nodes": (8, ROWS, 9), "128 nodes": (128, ROWS, 8), "10x rows": (8, 10 * ROWS, 4)}


def measure() -> dict[str, Any]:
    report: dict[str, Any] = {}
    with scratch() as folder:
        for framework in ("federated", "splitfed", "gossip"):
            for case, (nodes, rows, rounds) in CASES.items():
                job = {"framework": framework, "nodes": nodes, "rounds": rounds}
                report[f"{framework}, {case}"] = _growth({**table(folder, nodes * rows), **job})
            job = {"framework": framework, "rounds": 500, "evaluation.every": 1}
            report[f"{framework}, 500 rounds"] = _drift({**table(folder, 8 * 256), **job})
    return report


def _growth(settings: Settings) -> dict[str, float]:
    watched = gradwire_run(settings)
    rows = int(watched.rounds[-1]["rows_processed"])
    return {
        "first_round_s": round(watched.round_ends[0], 2),
        "round_s": round(watched.round_seconds, 3),
        "us_per_row": round(1e6 * watched.round_seconds / rows, 1),
        "peak_mib": round(max(watched.memory_mib)),
    }


def _drift(settings: Settings) -> dict[str, float]:
    """Medians over rounds 101 to 200, and over the last hundred."""
    watched = gradwire_run(settings)
    return {
        f"{when}_{name}": round(
            statistics.median(
                value for value, at in zip(samples, watched.sampled_in, strict=True) if at in span
            )
        )
        for name, samples in {"mib": watched.memory_mib, "descriptors": watched.descriptors}.items()
        for when, span in {"early": range(101, 201), "late": range(401, 501)}.items()
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
