"""FedAvg with 6 of 8 clients, one epoch and no evaluation, in gradwire and in Flower."""

import json
import socket
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import Settings, Watched, alternate, gradwire_run, scratch, table, watch

SIZES = {"light": (256, 21), "heavy": (4096, 4)}  # rows per client, and rounds
QUIET = {"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1", "OMP_NUM_THREADS": "1"}
# What gradwire's participants ask of glibc.
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_ARENA_MAX": "1",
}


def measure(repeats: int = 3) -> dict[str, Any]:
    report = {}
    for size, (rows, rounds) in SIZES.items():
        with scratch() as folder:
            job = {**table(folder, 8 * rows), "rounds": rounds}
            contenders = {
                "gradwire": partial(_gradwire, job),
                "flower": partial(_flower, rows, rounds, {}),
                "gradwire, plain kernels": partial(_gradwire, job | {"model.kernels": "plain"}),
                "flower, allocator tuned": partial(_flower, rows, rounds, ALLOCATOR),
            }
            report[size] = alternate(contenders, repeats)
    return report


def _gradwire(job: Settings) -> dict[str, float]:
    return _figures(gradwire_run(job))


def _flower(rows: int, rounds: int, environment: dict[str, str]) -> dict[str, float]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    job = [sys.executable, str(Path(__file__).with_name("flower_job.py"))]

    def commands(record: Path) -> Iterator[list[str]]:
        yield [*job, "server", f"{host}:{port}", str(rounds), str(record)]
        _wait_for_listener(host, port)  # a client that finds no server gives up
        yield from [[*job, "client", f"{host}:{port}", str(rows)]] * 8

    with scratch() as folder:
        environment = QUIET | environment | {"FLWR_HOME": str(folder)}
        return _figures(watch(commands(folder / "rounds"), folder / "rounds", environment))


def _wait_for_listener(host: str, port: int) -> None:
    for _ in range(6000):
        with socket.socket() as probe:
            if probe.connect_ex((host, port)) == 0:
                return
        time.sleep(0.01)
    raise TimeoutError("Flower's server did not start")


def _figures(watched: Watched) -> dict[str, float]:
    return {
        "first_round_s": watched.round_ends[0],
        "round_s": watched.round_seconds,
        "peak_mib": max(watched.memory_mib),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
