"""The figures that people see first, the same on a terminal and in the report."""

import math
from collections.abc import Callable
from datetime import timedelta
from typing import Any

MISSING = "-"
HANDING_OFF = " + hand-off"


def multiple(value: float) -> tuple[int, str]:
    """The power of 1000 to write a value in, and its prefix."""
    power = sum(value >= 999.5 * 1000**smaller for smaller in range(5))
    return 1000**power, ("", "k", "M", "G", "T", "P")[power]


def scaled(value: float | None, unit: str) -> str:
    if value is None:
        return MISSING
    divisor, prefix = multiple(value)
    return f"{value / divisor:.3g} {prefix}{unit}"


def ratio(value: float | None) -> str:
    return MISSING if value is None else f"{value:.4f}"


def rounded_up(epsilon: float) -> str:
    """A bound that was rounded down would no longer hold."""
    return f"{math.ceil(epsilon * 100) / 100:.2f}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 100 else str(timedelta(seconds=round(seconds)))


def protocol(summary: dict[str, Any]) -> str:
    return str(summary["framework"]) + HANDING_OFF * bool(summary["model"].get("handoff"))


COLUMNS: dict[str, Callable[[dict[str, Any]], str]] = {
    "framework": lambda s: protocol(s) + f" ({s['status']})" * (s["status"] != "completed"),
    "accuracy": lambda s: ratio(s["accuracy"]),
    "macro F1": lambda s: ratio(s["macro_f1"]),
    "rows": lambda s: f"{s['rows_processed']:,}",
    "socket bytes": lambda s: scaled(s["socket_bytes"], "B"),
    "node FLOPs": lambda s: scaled(s["node_flops"], "").strip(),
    "time": lambda s: duration(s["seconds"]),
}
