"""The figures that are taken from each completed run, and averaged over seeds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from gradwire.reporting import paper
from gradwire.reporting.records import Record
from gradwire.reporting.spread import Spread
from gradwire.reporting.study import Group

MB = 1e6

Reader = Callable[[Record], float | None]


@dataclass(frozen=True)
class Measure:
    title: str
    read: Reader
    write: Callable[[Spread], str]
    is_constant: bool = False  # it follows from the settings, so it has no spread to speak of
    may_lack: bool = False  # in some seeds, such as the round in which a target was reached

    def of(self, group: Group) -> Spread | None:
        values = [self.read(run) for run in group.completed]
        known = [value for value in values if value is not None]
        if not known or (len(known) < len(values) and not self.may_lack):
            return None
        spread = Spread.of(known)
        return Spread(spread.mean) if self.is_constant and not spread.deviation else spread


def from_summary(*keys: str) -> Reader:
    def read(run: Record) -> Any:
        found: Any = run.summary
        for key in keys:
            found = found.get(key) if found else None
        return found

    return read


def score(title: str, *keys: str) -> Measure:
    return Measure(title, from_summary(*keys), lambda spread: spread.fixed(4))


def wire_bytes(groups: Iterable[Group]) -> str:
    """The column to compare them by: socket bytes, unless some run could not count those."""
    runs = (run for group in groups for run in group.runs if run.rounds_done)
    counted = all(run.total("socket_bytes") is not None for run in runs)
    return "socket_bytes" if counted else "payload_bytes"


def _scaled(unit: str) -> Callable[[Spread], str]:
    return lambda spread: spread.scaled(unit)


def _count(spread: Spread) -> str:
    return spread.fixed(0 if spread.deviation is None else 1)


def _seconds(title: str, column: str) -> Measure:
    return Measure(title, lambda run: run.total(column), Spread.rounded)


def _per_node_and_round(title: str, read: Reader, is_constant: bool = False) -> Measure:
    def megabytes(run: Record) -> float | None:
        size = read(run)
        return None if size is None or run.parts.pooled else size / MB

    return Measure(f"{title} (MB)", megabytes, lambda spread: spread.rounded(4), is_constant)


def _shared_out(column: str) -> Reader:
    def read(run: Record) -> float | None:
        size, turns = run.total(column), run.total("active")
        return size / turns if size is not None and turns else None

    return read


ACCURACY = score("test accuracy", "accuracy")
MACRO_F1 = score("test macro F1", "macro_f1")
BEST_ACCURACY = score("best validation accuracy", "best_validation", "accuracy")
BEST_ROUND = Measure("in round", from_summary("best_validation", "round"), _count)
FALSE_ALARMS = score("false-alarm rate", "false_alarm_rate")
DETECTION = (
    score("macro precision", "macro_precision"),
    score("macro recall", "macro_recall"),
    score("detection rate", "detection_rate"),
    FALSE_ALARMS,
)

BYTES = {
    column: Measure(column.replace("_", " "), from_summary(column), _scaled("B"))
    for column in ("payload_bytes", "socket_bytes", "retransmitted_bytes", "control_bytes")
}
FORMULA = _per_node_and_round("formula", paper.formula_bytes, is_constant=True)
PAYLOAD = _per_node_and_round("payload", _shared_out("payload_bytes"))
SOCKET = _per_node_and_round("socket", _shared_out("socket_bytes"))

NODE_FLOPS = Measure("FLOPs per node", from_summary("flops_per_node"), _scaled(""))
COMPUTATION = (
    Measure("node FLOPs a row", from_summary("model", "node_flops_per_row"), _scaled(""), True),
    Measure("the paper's count", paper.flops_per_row, _scaled(""), is_constant=True),
    NODE_FLOPS,
    Measure("back end's FLOPs", lambda run: run.summary["backend_flops"] or None, _scaled("")),
    Measure("nodes' CPU seconds", from_summary("node_cpu_seconds"), Spread.rounded),
)

ROUNDS = Measure("rounds run", from_summary("rounds"), _count, is_constant=True)
SECONDS = _seconds("seconds", "seconds")
TIME_PARTS = {
    "compute_seconds": _seconds("computing", "compute_seconds"),
    "transfer_seconds": _seconds("transferring", "transfer_seconds"),
    "wait_seconds": _seconds("waiting", "wait_seconds"),
}
TO_TARGET = (
    Measure("rounds to target", from_summary("rounds_to_target"), _count, may_lack=True),
    Measure("seconds to target", from_summary("seconds_to_target"), Spread.rounded, may_lack=True),
)

FAULTS = (
    Measure("rounds with a loss", lambda run: len(run.lost), _count),
    Measure("turns lost", lambda run: sum(map(len, run.lost.values())), _count),
    Measure("rounds that averaged", lambda run: run.total("averaged"), _count),
)
