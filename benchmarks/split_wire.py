"""What the wire costs split training, with the largest messages and with the smallest."""

import json
import sys
from functools import partial
from typing import Any

from gradwire.launch.standby import ENVIRONMENT
from harness import Settings, alternate, figures_from, gradwire_run, scratch, table

LARGE, TINY = 256 * 128 * 126, 16 * 50  # activations per batch, in nids-cnn and beamforming-mlp
TINY_STEPS = 500

_as_a_participant = partial(figures_from, **ENVIRONMENT)  # the same allocator for every contender


def measure(repeats: int = 5) -> dict[str, Any]:
    with scratch() as folder:
        tiny = {
            **table(folder, 16 * TINY_STEPS, features=20, classes=2),
            "framework": "split",
            "nodes": 1,
            "rounds": 6,
            "model.name": "beamforming-mlp",
            "train.batch_size": 16,
        }
        contenders = {
            "gradwire, 16.5 MB": partial(_as_a_participant, "round_trip.py", "gradwire", LARGE),
            "bare gRPC, 16.5 MB": partial(_as_a_participant, "round_trip.py", "bare", LARGE),
            "tiny split step": partial(_tiny_step, tiny),
            "its computing": partial(_as_a_participant, "tiny_step.py", "alone"),
            "its computing over bare gRPC": partial(_as_a_participant, "tiny_step.py", "bare"),
            "bare gRPC, 3.2 kB": partial(_as_a_participant, "round_trip.py", "bare", TINY),
        }
        return alternate(contenders, repeats)


def _tiny_step(settings: Settings) -> dict[str, float]:
    return {"ms": 1000 * gradwire_run(settings).round_seconds / TINY_STEPS}


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
