"""What is missing from a report, and what a reader must know before trusting the rest."""

from collections.abc import Iterator
from itertools import chain, islice

from gradwire.reporting.conditions import differences
from gradwire.reporting.records import COMPLETED, NOT_STARTED, UNFINISHED, Record
from gradwire.reporting.study import FRAMEWORK, Study
from gradwire.results.remarks import on_losses, on_runs, on_the_data
from gradwire.words import counted, listed
from gradwire_core.frameworks import Agreement

RING_OF_THREE = (
    "A ring of three is a complete graph. With simultaneous mixing, equal shards and no node out, "
    "decentralized-splitfed on it is the same as splitfed averaging every round."
)
_MOST_NAMED = 12


def missing(study: Study) -> list[str]:
    if run := study.lone_run:
        return [] if run.status == COMPLETED else [f"This run {_fate(run)}. It has no test scores."]
    lacking = [run for run in study.runs if run.status != COMPLETED]
    if not lacking:
        return []
    done = len(study.runs) - len(lacking)
    lines = [
        f"{done:,} of {counted(len(study.runs), 'run')} completed. "
        "Only those count in tables and answers."
    ]
    begun = sorted((run for run in lacking if run.has_started), key=lambda r: r.status != "failed")
    lines += [f"{study.name_of(run)} {_fate(run)}." for run in begun[:_MOST_NAMED]]
    if more := begun[_MOST_NAMED:]:
        lines.append(f"{len(more):,} more did not complete: see Runs, below.")
    if waiting := [study.name_of(run) for run in lacking if not run.has_started]:
        lines.append(f"Not started: {listed(waiting, most=3)}.")
    return lines


def remarks(study: Study) -> Iterator[str]:
    if len(study.scenarios) == 1 and all(len(group.runs) == 1 for group in study.groups):
        yield from on_runs([run.summary for run in study.started if run.summary])
    else:
        yield from study.said_of_scenarios(lambda run: on_the_data(run.summary))
        yield from dict.fromkeys(s for r in study.started for s in on_losses(r.summary))
    if (run := study.lone_run) and run.settings.get("dropout.mode") == "skip":
        yield from islice(_who_was_lost(run), _MOST_NAMED)
    if unequal := _unequal_settings(study):
        yield f"The frameworks were not set alike in {listed(unequal)}: see Settings, below."
    if study.unplanned_axes:
        yield f"Runs differ in {listed(study.unplanned_axes)}, so they are kept apart by that."
    if any(map(_is_ring_of_three, study.started)):
        yield RING_OF_THREE


def _who_was_lost(run: Record) -> Iterator[str]:
    for name in dict.fromkeys(chain(*run.lost.values())):
        first, *later = (number for number, names in run.lost.items() if name in names)
        when = f"{1 + len(later)} rounds from {first} to {later[-1]}" if later else f"round {first}"
        yield f"{name} was lost in {when}: see Participants, below."


def _unequal_settings(study: Study) -> list[str]:
    if study.compared != FRAMEWORK:
        return []
    found = (differences(group.example for group in one.groups) for one in study.scenarios)
    expected = ("train.reset_optimizer", *study.axes, *study.fixed)  # the first has no one default
    return list(dict.fromkeys(name for names in found for name in names if name not in expected))


def _is_ring_of_three(run: Record) -> bool:
    is_ring = run.settings.get("topology.kind") == "ring"
    return run.parts.agreement is Agreement.MIXING and is_ring and run.node_count == 3


def _fate(run: Record) -> str:
    if run.status == NOT_STARTED:
        return "has not started"
    progress = f"after {run.rounds_done:,} of {counted(run.settings.get('rounds', 0), 'round')}"
    if run.status == UNFINISHED:
        return f"is still going, or was killed, {progress}"
    cause = f": {error.rstrip('.')}" if (error := run.summary.get("error")) else ""
    return f"{'failed' if run.status == 'failed' else f'was {run.status}'} {progress}{cause}"
