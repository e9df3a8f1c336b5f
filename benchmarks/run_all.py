"""Run the benchmarks, or those named, and print their figures as Markdown tables.

Everything runs in a private network namespace with only loopback, so Flower can reach nothing.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

PARTS = (
    "training_step",
    "versus_flower",
    "frameworks",
    "commands",
    "split_wire",
    "handoff",
    "codec_speed",
    "private_step",
    "links",
    "planning",
    "data_loading",
    "scaling",
)


def rows(report: dict[str, Any], label: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    if figures := {key: value for key, value in report.items() if not isinstance(value, dict)}:
        yield label, figures
    for key, value in report.items():
        if isinstance(value, dict):
            yield from rows(value, f"{label} / {key}" if label else key)


def print_tables(report: dict[str, Any]) -> None:
    tables: dict[tuple[str, ...], list[str]] = {}
    for label, figures in rows(report):
        cells = " | ".join(f"{v:.5g}" if isinstance(v, float) else str(v) for v in figures.values())
        tables.setdefault(tuple(figures), []).append(f"| {label} | {cells} |")
    for columns, lines in tables.items():
        print(f"| | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|", *lines, sep="\n")
        print(flush=True)


if __name__ == "__main__":
    parts = sys.argv[1:] or PARTS
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"{', '.join(unknown)}: choose from {', '.join(PARTS)}")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for part in parts:
        print(f"## {part}\n", flush=True)
        print_tables(import_module(part).measure())
