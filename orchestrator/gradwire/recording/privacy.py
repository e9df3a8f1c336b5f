"""privacy.csv: every step that a node has been ordered to take, on disk before the order leaves.

Unlike the other tables it never goes back to a checkpoint: what was sent cannot be taken back.
"""

import csv
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gradwire.jobs.budget import Charge, epsilon_of
from gradwire.results import durable, folders
from gradwire.results.stored import reading
from gradwire.results.tables import Table
from gradwire_core.frameworks import node_name
from gradwire_core.learning.schedule import RoundPlan


class Ledger:
    def __init__(self, folder: Path, per_round: Sequence[Charge], delta: float) -> None:
        self._path, self._per_round, self._delta = folder / folders.PRIVACY, per_round, delta
        # A line that a crash has torn was never followed by its order.
        whole_lines = self._path.read_bytes().rfind(b"\n") + 1 if self._path.exists() else 0
        self._table = Table(self._path, ("round", "node", *Charge._fields), whole_lines)
        durable.sync(folder)
        self._steps()  # a damaged file is refused now, and not after training

    def charge(self, plan: RoundPlan) -> None:
        self._table.append(
            {"round": plan.number, "node": node_name(node), **self._per_round[node]._asdict()}
            for node in plan.active
        )
        durable.sync(self._path)

    def spent(self) -> dict[str, Any]:
        """For the summary."""
        epsilon = cache(epsilon_of)
        per_node = {
            name: {
                "epsilon": epsilon(tuple(Charge(*kind, n) for kind, n in own.items()), self._delta),
                "steps": own.total(),
            }
            for name, own in self._steps().items()
        }
        most = max(node["epsilon"] for node in per_node.values())
        return {"epsilon": most, "delta": self._delta, "privacy_per_node": per_node}

    def _steps(self) -> dict[str, Counter[tuple[float, float]]]:
        """Each node's, by their noise and rate."""
        steps = {node_name(n): Counter[tuple[float, float]]() for n in range(len(self._per_round))}
        with reading(self._path), self._path.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                kind = float(row["noise_multiplier"]), float(row["sample_rate"])
                steps[row["node"]][kind] += int(row["steps"])
        return steps
