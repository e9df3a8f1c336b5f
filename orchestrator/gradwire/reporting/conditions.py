"""What makes two runs the same experiment."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

from gradwire.reporting.records import Record, flattened
from gradwire.settings.migrations import migrated
from gradwire.settings.sources import PATHS
from gradwire_core.experiment import Experiment

_DATA_HASH = "data.sha256"
_APART = ("framework", "seed", *PATHS)  # a file is known by its hash, because it may move
_DECIDE_THE_TEST = {_DATA_HASH} | {
    f"data.{name}"
    for name in ("rows", "label", "task", "benign", "families", "sample", "test", "time_column")
}


def conditions(run: Record) -> dict[str, str]:
    """A setting that is newer than the run had its default then."""
    own = {name: as_text(value) for name, value in migrated(run.settings).items()}
    found = {name: text for name, text in (own and defaults() | own).items() if name not in _APART}
    if data := run.summary.get("data"):
        found[_DATA_HASH] = "synthetic" if data["synthetic"] else data["sha256"][:8]
    return found


def differences(runs: Iterable[Record]) -> list[str]:
    """The names of the conditions in which they differ."""
    seen: defaultdict[str, set[str]] = defaultdict(set)
    for run in runs:
        for name, value in conditions(run).items():
            seen[name].add(value)
    return [name for name, values in seen.items() if len(values) > 1]


def differences_in_the_test(runs: Iterable[Record]) -> list[str]:
    """Rivals may train in their own ways, but must be tested on the same rows."""
    return [name for name in differences(runs) if name in _DECIDE_THE_TEST]


def as_text(setting: Any) -> str:
    return setting if isinstance(setting, str) else json.dumps(setting, ensure_ascii=False)


@cache
def defaults() -> dict[str, str]:
    return {name: as_text(v) for name, v in flattened(Experiment().model_dump(mode="json"))}
