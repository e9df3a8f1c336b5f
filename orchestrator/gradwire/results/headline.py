"""The figures that people see first, the same on a terminal and in the report."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

MISSING = "-"


def scaled(value: float | None, unit: str) -> str:
    if value is None:
        return MISSING
    for prefix in ("", "k", "M", "G", "T", "P"):
        if value < 999.5 or prefix == "P":
            break
        value /= 1000
    return f"{value:.3g} {prefix}{unit}"


def ratio(value: float | None) -> str:
    return MISSING if value is None else f"{value:.4f}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 100 else str(timedelta(seconds=round(seconds)))


COLUMNS: dict[str, Callable[[dict[str, Any]], str]] = {
    "framework": lambda s: s["framework"] + f" ({s['status']})" * (s["status"] != "completed"),
    "accuracy": lambda s: ratio(s["accuracy"]),
    "macro F1": lambda s: ratio(s["macro_f1"]),
    "rows": lambda s: f"{s['rows_processed']:,}",
    "socket bytes": lambda s: scaled(s["socket_bytes"], "B"),
    "node FLOPs": lambda s: scaled(s["node_flops"], "").strip(),
    "time": lambda s: duration(s["seconds"]),
}


def remarks(summaries: list[dict[str, Any]]) -> list[str]:
    """What a reader needs in order to judge the table."""
    lines = []
    for summary in summaries:
        framework, commonest = summary["framework"], summary["commonest_class"]
        if commonest:
            lines.append(
                f'Always answering "{commonest["name"]}" scores accuracy '
                f"{ratio(commonest['accuracy'])} and macro F1 {ratio(commonest['macro_f1'])}."
            )
            if commonest["accuracy"] == 1:
                lines.append("The test rows hold only that class, so use more rows.")
            elif summary["macro_f1"] <= commonest["macro_f1"]:
                lines.append(f"{framework} did no better than that.")
            elif summary["accuracy"] < commonest["accuracy"]:
                lines.append(f"{framework} was less accurate than that.")
            if summary["model"]["round"] < summary["rounds"]:
                lines.append(
                    f"{framework} ran {summary['rounds']} rounds and kept the model of round "
                    f"{summary['model']['round']}, which had the lowest validation loss."
                )
        if summary["socket_bytes"] is None:
            lines.append("Only Linux counts socket bytes. See payload_bytes in the results.")
        if summary["data"]["synthetic"]:
            lines.append("The data is synthetic: these scores say nothing about real traffic.")
    return list(dict.fromkeys(lines))
