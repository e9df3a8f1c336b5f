"""What poisoned nodes achieve, what privacy costs, and what activations disclose."""

from collections.abc import Callable

from gradwire.reporting import measures
from gradwire.reporting.blocks import Section
from gradwire.reporting.families import families
from gradwire.reporting.measures import Measure, from_summary
from gradwire.reporting.sections import rows
from gradwire.reporting.sections.scores import overview
from gradwire.reporting.study import Group, Study
from gradwire.results.headline import rounded_up

DEFENCES = ("adversary.", "aggregation.algorithm", "aggregation.tolerate", "aggregation.clip")
# Always shown together: a ruined model may let nothing through by raising the alarm at everything.
MISTAKES = {
    "attacks through": measures.score("share of attacks let through", "attacks_through"),
    "false alarms": measures.FALSE_ALARMS,
}
DISCLOSED = {
    name: Measure(title, from_summary(name), lambda spread: spread.fixed(2))
    for name, title in [
        ("distance_correlation", "distance correlation"),
        ("rebuilt_from_weights", "R² from known weights"),
        ("rebuilt_by_decoder", "R² by a decoder"),
    ]
}
SCORES = (measures.ACCURACY, measures.MACRO_F1)


def poisoning(study: Study) -> Section | None:
    if not _any_run_has(study, "adversaries"):
        return None
    clean = {
        group: next(filter(_is_clean, family.members.values()), None)
        for family in families(study, DEFENCES)
        for group in family.members.values()
    }
    caption = "Honest nodes' models on the test rows."
    if any(clean.values()):
        caption += " The change is in points of accuracy, from plain averaging with no adversary."
    if _any_run_has(study, "attacks_through"):
        caption += " An attack gets through if it is answered as benign."
    columns: list[rows.Column] = [
        ("adversaries", _adversaries),
        measures.ACCURACY,
        ("change in points", lambda group: rows.points_from(clean.get(group), group)),
        measures.MACRO_F1,
        *MISTAKES.values(),
    ]
    table = rows.by_group(study, "poisoning", caption, columns)
    return Section("Poisoned nodes", [table, *(overview(study, *one) for one in MISTAKES.items())])


def privacy(study: Study) -> Section | None:
    if not _any_run_has(study, "epsilon"):
        return None
    caption = (
        "ε is the most that any node spent with any seed, by Rényi accounting. It covers the "
        "nodes' training rows. The validation and test rows count as public."
    )
    columns: list[rows.Column] = [
        ("ε", _largest("epsilon", rounded_up)),
        ("δ", _largest("delta", "{:g}".format)),
        *SCORES,
        *MISTAKES.values(),
    ]
    return Section("Differential privacy", [rows.by_group(study, "privacy", caption, columns)])


def disclosure(study: Study) -> Section | None:
    if not _any_run_has(study, "distance_correlation"):
        return None
    caption = (
        "What the final front end sends for held-out rows. 0 is nothing and 1 everything. R² is "
        "the mean over the features that two simple attacks rebuild, so a low one proves no "
        "privacy. The back end also sees every label."
    )
    columns: list[rows.Column] = [("sent after", _sent_after), *DISCLOSED.values(), *SCORES]
    figure = overview(study, "disclosure", DISCLOSED["rebuilt_by_decoder"])
    return Section("Disclosure", [figure, rows.by_group(study, "disclosure", caption, columns)])


def _any_run_has(study: Study, name: str) -> bool:
    return any(run.summary.get(name) not in (None, []) for run in study.started)


def _is_clean(group: Group) -> bool:
    is_plain = group.example.settings.get("aggregation.algorithm") == "fedavg"
    return is_plain and not group.example.summary.get("adversaries")


def _adversaries(group: Group) -> str:
    summary, settings = group.example.summary, group.example.settings
    liars = summary.get("adversaries")
    return (
        f"{len(liars)} of {summary['nodes']}, {settings['adversary.attack']}" if liars else "none"
    )


def _largest(name: str, write: Callable[[float], str]) -> Callable[[Group], str | None]:
    def cell(group: Group) -> str | None:
        values = [run.summary.get(name) for run in group.completed]
        return None if None in values else write(max(filter(None, values), default=0))

    return cell


def _sent_after(group: Group) -> str | None:
    model = group.example.summary["model"]
    name: str | None = model.get("handoff") or model.get("cut")
    return name
