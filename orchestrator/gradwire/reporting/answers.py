"""Who did best, and whether the lead is more than the seeds' spread."""

from collections import Counter
from dataclasses import dataclass

from gradwire.reporting import measures
from gradwire.reporting.measures import Measure
from gradwire.reporting.records import Record
from gradwire.reporting.spread import Spread
from gradwire.reporting.study import Group, Scenario
from gradwire.reporting.words import counted, listed
from gradwire.results.headline import duration, ratio, scaled

RULE = (
    "A lead is beyond the spread if the leader's mean ± standard deviation over seeds meets no "
    "other's. That is a rule of thumb, not a test of significance."
)


@dataclass(frozen=True)
class Answer:
    question: str
    winners: list[Group]
    figure: str
    verdict: str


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
    return [answer for answer in found if answer]


def tally(by_scenario: list[list[Answer]]) -> dict[str, str]:
    """By question, who led in how many scenarios."""
    leaders: dict[str, Counter[str]] = {}
    for answer in (answer for found in by_scenario for answer in found):
        names = listed(group.name for group in answer.winners)
        leaders.setdefault(answer.question, Counter())[names] += 1
    return {
        question: "; ".join(f"{who} in {n} of {wins.total()}" for who, n in wins.most_common())
        for question, wins in leaders.items()
    }


def outcome(run: Record) -> list[tuple[str, str, str]]:
    """For a run with no rival: (title, figure, remark)."""
    summary, found = run.summary, []
    scored = (run.rounds["accuracy"] >= 0).nonzero()[0]
    for title, name in (("accuracy", "accuracy"), ("macro F1", "macro_f1")):
        if summary.get(name) is not None:
            rows = counted(summary["data"]["test_rows"], "test row")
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
    best = spreads[ranked[0]]
    winners = [group for group in ranked if spreads[group].mean == best.mean]
    others = {group: spreads[group] for group in ranked[len(winners) :]}
    verdict = _verdict([spreads[winner] for winner in winners], others, measure)
    return Answer(question, winners, f"{measure.write(best)} {_unit(measure)}".strip(), verdict)


def _verdict(leaders: list[Spread], others: dict[Group, Spread], measure: Measure) -> str:
    if not others:
        return "All are equal." if len(leaders) > 1 else "It has no rival here."
    runner_up, spread = next(iter(others.items()))
    following = f"Next is {runner_up.name}, at {measure.write(spread)}."
    apart = {g: [leader.is_apart_from(s) for leader in leaders] for g, s in others.items()}
    if close := [group.name for group, each in apart.items() if False in each]:
        return f"{following} The lead over {listed(close)} is within the spread between seeds."
    if any(None in each for each in apart.values()):
        return f"{following} One seed has no spread to judge the lead by."
    return f"{following} The lead is beyond the spread between seeds."


def _unit(measure: Measure) -> str:
    return "" if measure in (measures.ACCURACY, measures.MACRO_F1) else measure.title
