"""The data and settings behind the figures, and the runs themselves."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from gradwire.reporting.blocks import Cell, Row, Section, Table
from gradwire.reporting.conditions import as_text
from gradwire.reporting.records import COMPLETED, Record
from gradwire.reporting.study import Study
from gradwire.results import folders
from gradwire.results.headline import ratio
from gradwire.words import counted, listed


def data(study: Study) -> Section:
    return Section("Data", study.said_of_scenarios(lambda run: _describe(run.summary["data"])))


def settings(study: Study) -> Section:
    """A setting's values, with those who had them where the axes do not say."""
    rivals: dict[str, dict[str, dict[str, None]]] = {}
    for group in study.groups:
        for run in group.runs:
            for name, value in run.settings.items():
                rivals.setdefault(name, {}).setdefault(as_text(value), {})[group.name] = None

    def describe(name: str, values: dict[str, dict[str, None]]) -> str:
        is_everyones = all(len(names) == len(study.rivals) for names in values.values())
        if is_everyones or len(values) == 1 or name in ("framework", "seed", *study.axes):
            return listed(values, most=12)
        return "; ".join(f"{value} in {listed(names)}" for value, names in values.items())

    table: list[Row] = [
        {"setting": n, "value": describe(n, values)} for n, values in rivals.items()
    ]
    found = (run.summary.get("versions", {}).items() for run in study.started)
    versions = dict.fromkeys(f"{name} {version}" for each in found for name, version in each)
    made_with = versions and f"Run with {listed(versions, most=len(versions))}."
    return Section(
        "Settings",
        [Table("settings", "From each run's experiment.yaml.", table), made_with or None],
        folded=True,
    )


def runs(study: Study) -> Section | None:
    if study.lone_run:
        return None
    table: list[Row] = [
        {
            "run": Cell(study.name_of(run), link=_link(study, run)),
            "status": run.status,
            "rounds": str(run.rounds_done),
            "test accuracy": ratio(run.summary["accuracy"]) if run.status == COMPLETED else None,
            "model": (run.summary.get("model_sha256") or "")[:12],
        }
        for run in study.runs
    ]
    caption = "A run that has ended has a report of its own. The model is named by its SHA-256."
    return Section("Runs", [Table("runs", caption, table)], folded=True)


def _link(study: Study, run: Record) -> str | None:
    exists = (run.folder / folders.REPORT).is_file()
    return f"./{quote(study.name_of(run))}/{folders.REPORT}" if exists else None


def _describe(read: dict[str, Any]) -> Iterator[str]:
    known_as = f", recognised as {read['recognised_as']}" if read["recognised_as"] else ""
    yield (
        f"{counted(read['rows_read'], 'row')} of {read['source']}{known_as}, with "
        f"{counted(read['features'], 'feature')} and {len(read['classes'])} classes of "
        f"“{read['label']}”: {read['train_rows']:,} rows to train, "
        f"{read['validation_rows']:,} to validate and {read['test_rows']:,} to test."
    )
    for reason, count in read["dropped_rows"].items():
        yield f"Dropped {counted(count, 'row')}: {reason}."
    columns: dict[str, list[str]] = {}
    for name, reason in read["dropped_columns"].items():
        columns.setdefault(reason, []).append(f"“{name}”")
    for reason, names in columns.items():
        yield f"Dropped {listed(names, most=40)}: {reason}."
    yield from read["notes"]
