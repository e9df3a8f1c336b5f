"""One run's folder, read as it stands: ended, still going, killed, or not yet made."""

import csv
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from gradwire.results import folders
from gradwire.results.stored import read_summary, reading
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS, Framework

COMPLETED, UNFINISHED, NOT_STARTED = "completed", "unfinished", "not started"

_NUMBERS = (
    *("round", "active", "seconds", "loss", "accuracy", "macro_f1"),
    *("payload_bytes", "socket_bytes", "averaged"),
    *("compute_seconds", "transfer_seconds", "wait_seconds"),
)
_YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

Link = tuple[str, str]  # sender and receiver


class Record:
    def __init__(self, folder: Path, framework: str = "", seed: int | None = None) -> None:
        """A run that has not started has only the framework and seed that were planned."""
        self.folder = folder
        self.settings = _read_settings(folder / folders.EXPERIMENT)
        self.summary = read_summary(folder) if (folder / folders.SUMMARY).is_file() else {}
        planned: dict[str, Any] = {"framework": framework, "seed": seed}
        known = planned | self.settings | self.summary
        self.framework: str = known["framework"]
        self.seed: int | None = known["seed"]
        self.status: str = known.get("status", UNFINISHED if self.settings else NOT_STARTED)
        if self.has_started and self.framework not in FRAMEWORKS:
            raise InputError(f"{folder} names no framework that gradwire knows")

    @property
    def has_started(self) -> bool:
        return self.status != NOT_STARTED

    @property
    def parts(self) -> Framework:
        return FRAMEWORKS[self.framework]

    @property
    def node_count(self) -> int:
        return 1 if self.parts.pooled else int((self.settings | self.summary)["nodes"])

    @cached_property
    def rounds(self) -> dict[str, NDArray[np.float64]]:
        """Columns of rounds.csv. What was not measured is NaN."""
        with self.rows(folders.ROUNDS) as rows:
            numbers = [[float(row.get(name) or "nan") for name in _NUMBERS] for row in rows]
        return dict(zip(_NUMBERS, np.reshape(numbers, (-1, len(_NUMBERS))).T, strict=True))

    @property
    def rounds_done(self) -> int:
        return len(self.rounds["round"])

    def total(self, column: str) -> float | None:
        total = float(self.rounds[column].sum())
        return None if math.isnan(total) or not self.rounds_done else total

    @cached_property
    def lost(self) -> dict[int, list[str]]:
        """By round, where there were any: those who should have taken part, and did not."""
        with self.rows(folders.ROUNDS) as rows:
            return {int(row["round"]): row["lost"].split() for row in rows if row.get("lost")}

    @cached_property
    def links(self) -> dict[Link, tuple[int, int | None]]:
        """Payload and socket bytes over all rounds, the greatest payload first."""
        payload: Counter[Link] = Counter()
        socket: dict[Link, int | None] = {}
        with self.rows(folders.TRAFFIC) as rows:
            for row in rows:
                link, counted = (row["sender"], row["receiver"]), row["socket_bytes"]
                payload[link] += int(row["payload_bytes"])
                so_far = socket.get(link, 0)
                socket[link] = so_far + int(counted) if counted and so_far is not None else None
        return {link: (size, socket[link]) for link, size in payload.most_common()}

    @contextmanager
    def rows(self, name: str) -> Iterator[Iterator[dict[str, str]]]:
        """A CSV file's rows, without a last line that is still being written."""
        path = self.folder / name
        if not path.is_file():
            yield iter(())
            return
        with reading(path), path.open(newline="", encoding="utf-8", errors="replace") as file:
            yield csv.DictReader(line for line in file if line.endswith("\n"))


def _read_settings(path: Path) -> dict[str, Any]:
    """By dotted name. The file is empty until the run has its participants."""
    if not path.is_file():
        return {}
    with reading(path):
        return dict(flattened(dict(yaml.load(path.read_bytes(), _YAML_LOADER) or {})))


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
