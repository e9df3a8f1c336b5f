"""results.csv: a row for each point of the grid whose run has ended."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gradwire.campaigns.grid import Point
from gradwire.recording import summary
from gradwire.results.tables import Row, Table
from gradwire_core.privacy.disclosure import Disclosure

FIGURES = (
    *("status", "nodes", "seed", "rounds", *summary.SCORES),
    *("attacks_through", "epsilon", *Disclosure._fields),
    *("best_round", "best_validation_accuracy", "rounds_to_target", "seconds_to_target"),
    *(*summary.COSTS, "flops_per_node", "control_bytes", "seconds", *summary.TIMES),
    *("kernels", "model_sha256", "folder", "error", "ignored"),
)


def figures_of(outcome: dict[str, Any]) -> Row:
    """What the table needs of a summary, which may be large."""
    best = outcome.get("best_validation") or {}
    return {name: outcome.get(name) for name in FIGURES} | {
        "best_round": best.get("round"),
        "best_validation_accuracy": best.get("accuracy"),
    }


class Results:
    def __init__(self, path: Path, axes: Iterable[str]) -> None:
        # A run may end before its `rounds`, and `centralized` has one node whatever `nodes` says.
        self._column = {axis: f"grid.{axis}" if axis in FIGURES else axis for axis in axes}
        self._table = Table(path, ["framework", *self._column.values(), *FIGURES])

    def add(self, ended: Iterable[tuple[Point, Row]]) -> None:
        self._table.append(self._row(point, figures) for point, figures in ended)

    def _row(self, point: Point, figures: Row) -> Row:
        return figures | {
            "framework": point.experiment.framework,
            "seed": point.experiment.seed,
            "folder": point.folder,
            "ignored": " ".join(point.ignored),
            **{self._column[axis]: text for axis, text in point.values.items()},
        }
