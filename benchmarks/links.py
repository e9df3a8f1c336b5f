"""A model's upload and download over shaped links, beside what rate and latency predict."""

import json
from pathlib import Path
from typing import Any

import gradwire
from harness import scratch, table

LATENCY = 0.02
MEGABITS = (1, 10, 100, 500)


def measure() -> dict[str, Any]:
    report = {}
    with scratch() as folder:
        job = {**table(folder, 256), "nodes": 1, "network.latency": f"{LATENCY}s"}
        wide = {**table(folder, 256, features=4000)}  # 2.5 MB of weights, in place of 0.48
        for megabits in MEGABITS:
            link = {"network.uplink": f"{megabits}Mbit", "network.downlink": f"{megabits}Mbit"}
            jobs = {"a model": {}, "a batch of activations": {"framework": "split"}}
            if megabits < 100:  # a whole batch would take minutes
                jobs["a batch of activations"] |= table(folder, 4 * megabits)
            if megabits >= 100:
                jobs["a larger model"] = wide
            for name, settings in jobs.items():
                out = folder / f"{name}-{megabits}"
                report[f"{name}, {megabits} Mbit/s"] = _compare(
                    job | link | settings, megabits, out
                )
    return report


def _compare(settings: dict[str, Any], megabits: int, out: Path) -> dict[str, float]:
    run = gradwire.run(settings, rounds=2 if megabits == 1 else 6, out=out, quiet=True)
    rounds = run.rounds[1:]  # the first also opens the connections
    crossings = 2 if settings.get("framework") else 4  # a model needs a request and a receipt
    predicted = 8 * rounds.payload_bytes.mean() / (megabits * 1e6) + crossings * LATENCY
    measured = rounds.transfer_seconds.median()
    return {"predicted_s": predicted, "measured_s": measured, "ratio": measured / predicted}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
