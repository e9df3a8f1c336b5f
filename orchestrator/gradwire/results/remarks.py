"""What a reader needs in order to judge a run's figures, on a terminal and in the report."""

from collections.abc import Iterator
from typing import Any

from gradwire.results.headline import ratio, rounded_up, scaled
from gradwire.words import counted, listed
from gradwire_core.frameworks import SERVERS

TELLING_ROWS = 10  # to miss all of fewer may be chance


def on_runs(summaries: list[dict[str, Any]]) -> list[str]:
    lines = [line for topic in (on_the_data, _on_the_run) for s in summaries for line in topic(s)]
    if rising := [s["framework"] for s in summaries if _was_still_improving(s)]:
        lines.append(
            f"Validation accuracy was still rising in the last round of {listed(rising)}: "
            "try more rounds or train.local_epochs."
        )
    return list(dict.fromkeys(lines))


def on_the_data(summary: dict[str, Any]) -> Iterator[str]:
    """What holds for a run's other seeds too."""
    if summary["data"]["synthetic"]:
        yield "The data is synthetic: these scores say nothing about real traffic."
    if summary["data"].get("benign", "") is None:
        yield "No class is known to be benign. Detection and false-alarm rates need data.benign."
    if summary["socket_bytes"] is None:
        yield "Only Linux counts socket bytes. See payload_bytes in the results."
    if handoff := summary["model"].get("handoff"):
        yield (
            f"The hand-off is a protocol of its own. A node hands off after {handoff}, so the back "
            f"end sees its weights from there to {summary['model']['cut']}, and does those FLOPs."
        )
    if commonest := summary["commonest_class"]:
        yield (
            f'Always answering "{commonest["name"]}" scores accuracy '
            f"{ratio(commonest['accuracy'])} and macro F1 {ratio(commonest['macro_f1'])}."
        )
        if commonest["accuracy"] == 1:
            yield "The test rows hold only that class, so use more rows."


def tested_rows(summary: dict[str, Any]) -> int:
    return sum(one["rows"] for one in (summary.get("per_site") or summary["per_class"]).values())


def on_losses(summary: dict[str, Any]) -> Iterator[str]:
    if (sites := summary.get("per_site")) and len(sites) < summary["nodes"]:
        everyone = summary["participants"].items()
        absent = [one["name"] or p for p, one in everyone if p not in (*sites, *SERVERS)]
        yield (
            f"The test lacks the rows of {listed(absent)}, which had been lost. It covers only "
            f"{tested_rows(summary):,} of {summary['data']['test_rows']:,}, so its scores cannot "
            "be set beside a whole run's."
        )
    if undone := summary.get("rounds_undone"):
        yield (
            f"In {summary['framework']}, the one that held the model was lost and went back to a "
            f"checkpoint, which undid {counted(undone, 'round')} of its training."
        )


def _was_still_improving(summary: dict[str, Any]) -> bool:
    best = summary.get("best_validation")
    return summary["status"] == "completed" and bool(best and best["round"] == summary["rounds"])


def _on_the_run(summary: dict[str, Any]) -> Iterator[str]:
    framework, commonest = summary["framework"], summary["commonest_class"]
    yield from _on_threats(summary)
    yield from on_losses(summary)
    if not commonest:
        return
    if commonest["accuracy"] < 1:
        if summary["macro_f1"] <= commonest["macro_f1"]:
            yield f"{framework} did no better than that."
        elif summary["accuracy"] < commonest["accuracy"]:
            yield f"{framework} was less accurate than that."
    if commonest["accuracy"] < 1 and summary["macro_f1"] > commonest["macro_f1"]:
        classes = summary["per_class"].items()
        if missed := [name for name, c in classes if c["rows"] >= TELLING_ROWS and not c["recall"]]:
            yield f"{framework} recognised no test row of {listed(missed)}."
    if summary.get("per_site") and summary["control_bytes"]:
        yield (
            f"The sites' links also carried {scaled(summary['control_bytes'], 'B')} that is no "
            "cost of training, mostly models to be scored. evaluation.every makes it less."
        )
    if summary["model"]["round"] < summary["rounds"]:
        yield (
            f"{framework} ran {summary['rounds']} rounds and kept the model of round "
            f"{summary['model']['round']}, which had the lowest validation loss."
        )


def _on_threats(summary: dict[str, Any]) -> Iterator[str]:
    framework = summary["framework"]
    if (liars := summary.get("adversaries")) and summary["attacks_through"] is not None:
        yield (
            f"With {len(liars)} of {summary['nodes']} nodes misbehaving, {framework} lets "
            f"{summary['attacks_through']:.1%} of the attack traffic through, at a false-alarm "
            f"rate of {ratio(summary['false_alarm_rate'])}."
        )
    if (epsilon := summary.get("epsilon")) is not None:
        asked = summary["epsilon_asked"]
        excess = (
            f" That is more than the {asked:g} that was asked for: rounds were repeated or added."
        )
        yield (
            f"In {framework}, no node spent more than ε = {rounded_up(epsilon)} at "
            f"δ = {summary['delta']:g}.{excess * (epsilon > asked)}"
        )
    if (correlation := summary.get("distance_correlation")) is not None:
        yield (
            f"What {framework} sends has a distance correlation of {correlation:.2f} with the "
            f"rows. They are rebuilt with R² {summary['rebuilt_from_weights']:.2f} from known "
            f"weights, and {summary['rebuilt_by_decoder']:.2f} by a decoder."
        )
