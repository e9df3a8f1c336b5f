"""Who did best, and whether the lead is more than the seeds' spread."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

from gradwire.reporting import measures
from gradwire.reporting.measures import Measure
from gradwire.reporting.records import Record
from gradwire.reporting.spread import Spread
from gradwire.reporting.study import Group, Scenario, heaps
from gradwire.results.headline import duration, ratio, scaled
from gradwire.results.remarks import tested_rows
from gradwire.words import counted, listed

RULE = (
    "A lead is beyond the seeds' spread if the leader's mean ± standard deviation meets no "
    "other's. That is a rule of thumb, not a test of significance."
)

Spreads = dict[Group, Spread]


class Lead(Enum):
    """How the best stands against the rest."""

    BEYOND = "beyond the seeds' spread"
    WITHIN = "within the seeds' spread"
    UNKNOWN = "not judged: one seed has no spread"
    NONE = "over nobody"


@dataclass(frozen=True)
class Answer:
    question: str
    winners: list[Group]
    figure: str
    lead: Lead
    verdicts: list[str]
    distributed_winners: list[Group]  # the best apart from pooled training


@dataclass(frozen=True)
class Tally:
    """One question's answers over all scenarios."""

    question: str
    scenarios: int
    leaders: list[tuple[list[Group], int]]
    verdicts: list[str]


def answers(scenario: Scenario) -> list[Answer]:
    """Pooled training has no nodes to spare and no wire, so it competes only in scores."""
    everyone = scenario.groups
    distributed = [group for group in everyone if not group.parts.pooled]
    wire = measures.BYTES[measures.wire_bytes(distributed)]
    found = [
        _answer("Most accurate", everyone, measures.ACCURACY, highest=True),
        _answer("Best macro F1", everyone, measures.MACRO_F1, highest=True),
        _answer("Cheapest on the wire", distributed, wire, highest=False),
        _answer("Lightest on the nodes", distributed, measures.NODE_FLOPS, highest=False),
    ]
    # To be the only one that has finished is no win.
    return [one for one in found if one and not (scenario.lacking and one.lead is Lead.NONE)]


def tally(by_scenario: Iterable[list[Answer]]) -> Iterator[Tally]:
    everything = [answer for found in by_scenario for answer in found]
    for found in heaps(everything, lambda answer: answer.question):
        leaders = _wins(answer.winners for answer in found)
        leads = Counter(answer.lead for answer in found if answer.lead is not Lead.NONE)
        verdicts = [
            f"In {counted(n, 'scenario')}, the lead is {lead.value}."
            for lead, n in leads.most_common()
        ]
        distributed = _wins(one.distributed_winners for one in found if one.distributed_winners)
        if distributed and any(one.winners != one.distributed_winners for one in found):
            wins = "; ".join(f"{_names(groups)} in {times}" for groups, times in distributed)
            verdicts.append(f"Best of the distributed: {wins}.")
        yield Tally(found[0].question, len(found), leaders, verdicts)


def outcome(run: Record) -> list[tuple[str, str, str]]:
    """For a run with no rival: (title, figure, remark)."""
    summary, found = run.summary, []
    scored = (run.rounds["accuracy"] >= 0).nonzero()[0]
    for title, name in (("accuracy", "accuracy"), ("macro F1", "macro_f1")):
        if summary.get(name) is not None:
            rows = counted(tested_rows(summary), "test row")
            found.append((f"Test {title}", ratio(summary[name]), f"on {rows}"))
        elif len(scored):
            latest = f"after round {run.rounds['round'][scored[-1]]:.0f}; no test yet"
            found.append((f"Validation {title}", ratio(run.rounds[name][scored[-1]]), latest))
    if (seconds := run.total("seconds")) is not None:
        payload, socket = run.total("payload_bytes"), run.total("socket_bytes")
        if socket:
            found.append(("On the wire", scaled(socket, "B"), f"{scaled(payload, 'B')} of payload"))
        elif payload:
            found.append(("Payload", scaled(payload, "B"), "socket bytes were not counted"))
        work = f"{counted(run.rounds_done, 'round')} on {counted(run.node_count, 'node')}"
        found.append(("Training time", duration(seconds), work))
    return found


def _answer(question: str, groups: list[Group], measure: Measure, highest: bool) -> Answer | None:
    spreads = {group: spread for group in groups if (spread := measure.of(group))}
    if not spreads:
        return None
    ranked = sorted(spreads, key=lambda group: spreads[group].mean, reverse=highest)
    # Equal payloads differ by a few bytes on the sockets, and that is no lead.
    shown = {group: measure.write(Spread(spread.mean)) for group, spread in spreads.items()}
    winners, others = _divided(ranked, shown)
    lead, verdict = _judged(winners, others, spreads)
    if others:
        verdict = f"Next is {others[0].name}, at {measure.write(spreads[others[0]])}. {verdict}"
    verdicts = [verdict]
    best, rest = _divided([group for group in ranked if not group.parts.pooled], shown)
    if rest and best != winners:
        how = "" if lead is Lead.UNKNOWN else _judged(best, rest, spreads)[1]
        verdicts.append(f"Best of the distributed: {_names(best)}. {how}")
    figure = measure.write(spreads[winners[0]]) + f" {measure.title}" * (not highest)
    return Answer(question, winners, figure, lead, verdicts, best)


def _divided(ranked: list[Group], shown: dict[Group, str]) -> tuple[list[Group], list[Group]]:
    """Into those that tie for first place, and the others."""
    tied = sum(shown[group] == shown[ranked[0]] for group in ranked)
    return ranked[:tied], ranked[tied:]


def _judged(winners: list[Group], others: list[Group], spreads: Spreads) -> tuple[Lead, str]:
    if not others:
        return Lead.NONE, "All are equal." if len(winners) > 1 else "It has no rival here."
    apart = {o: [spreads[w].is_apart_from(spreads[o]) for w in winners] for o in others}
    if close := [other for other, each in apart.items() if False in each]:
        return Lead.WITHIN, f"The lead over {_names(close)} is {Lead.WITHIN.value}."
    lead = Lead.UNKNOWN if any(None in each for each in apart.values()) else Lead.BEYOND
    return lead, f"The lead is {lead.value}."


def _wins(winners: Iterable[list[Group]]) -> list[tuple[list[Group], int]]:
    """Who won how often, the most often first."""
    alike = sorted(heaps(winners, _names), key=len, reverse=True)
    return [(heap[0], len(heap)) for heap in alike]


def _names(groups: list[Group]) -> str:
    return listed(group.name for group in groups)
