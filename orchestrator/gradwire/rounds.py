"""Playing a round with whoever is there, and again if too little came of it."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

from gradwire.company import Company
from gradwire.control import orders
from gradwire.control.coordinator import Coordinator
from gradwire.evaluation import Evaluator
from gradwire.faults import FaultSchedule
from gradwire.job import Job
from gradwire.results.events import Events
from gradwire.results.recorder import RoundOutcome
from gradwire.results.traffic import Ledger
from gradwire_core.errors import RunError
from gradwire_core.frameworks import AGGREGATOR, BACKEND, SERVERS, Agreement, node_index, node_name
from gradwire_core.learning.schedule import Planner, RoundPlan
from gradwire_core.tensors import Tensors
from gradwire_proto.control_pb2 import Aside, Link, Notice, Work

ATTEMPTS = 3
POLL_SECONDS = 0.02


@dataclass
class _Attempt:
    plan: RoundPlan
    work: dict[str, Work] = field(default_factory=dict)
    trained: set[str] = field(default_factory=set)  # the nodes that have done their own part
    is_closed: bool = False  # by its deadline
    links: list[tuple[str, Link]] = field(default_factory=list)
    setbacks: dict[str, str] = field(default_factory=dict)  # who did not see it through, and why
    layers: dict[str, Tensors] = field(default_factory=dict)

    @property
    def merged(self) -> list[str]:
        return list(self.work.get(AGGREGATOR, Work()).merged)

    @property
    def finished(self) -> list[str]:
        nodes = map(node_name, self.plan.active)
        return [name for name in nodes if name in self.work and name not in self.setbacks]


class Rounds:
    def __init__(
        self,
        job: Job,
        company: Company,
        coordinator: Coordinator,
        evaluator: Evaluator,
        events: Events,
        relayed: dict[str, bytes],
    ) -> None:
        """`relayed` holds the metrics pages that are to be fetched after each round."""
        self.planner = Planner(job.experiment)
        self._job, self._experiment, self._faults = job, job.experiment, FaultSchedule(job)
        self._company, self._coordinator, self._evaluator = company, coordinator, evaluator
        self._events, self._relayed = events, relayed
        self._serials = count(1)

    def play(self, number: int) -> RoundOutcome:
        started, ledger = time.perf_counter(), Ledger(self._experiment.participants)
        self._events.round, lost = number, set[str]()
        for repeats in range(ATTEMPTS):
            self._muster(number, self._experiment.needed_in(number), self._quorum)
            counting = {n for n, who in dict(self._company.present).items() if who.hello.is_linux}
            attempt = self._attempt(number, with_faults=not repeats)
            ledger.book(attempt.links, counting, absent=self._company.absent)
            lost.update(attempt.setbacks, self._company.absent)
            if not (shortfall := self._shortfall(attempt)):
                break
            self._events.add("", "repeated", shortfall)
        else:
            raise RunError(f"round {number} failed {ATTEMPTS} times: {shortfall}")
        return RoundOutcome(
            plan=attempt.plan,
            seconds=time.perf_counter() - started,
            work=attempt.work,
            contributors=attempt.merged or attempt.finished,
            lost=[name for name in self._experiment.participants if name in lost],
            averaged=self._has_averaged(attempt),
            links=ledger.rows(number),
            layers=attempt.layers,
        )

    def muster_for_test(self) -> None:
        """Sites that the last round's faults have struck still hold test rows."""
        self._muster(self._experiment.rounds + 1, needed=[], quorum=1)

    def _muster(self, number: int, needed: list[str], quorum: int) -> None:
        """Take back whoever has returned, and wait for those without whom the round cannot be."""
        company, faults = self._company, self._faults

        def is_barred(name: str) -> bool:
            return faults.is_barred(name, number, company.losses.get(name, (None,))[0])

        patience = self._experiment.liveness.patience
        until = time.monotonic() + patience
        while company.absent:
            company.revive(company.absent)
            company.admit(is_barred)
            lack = self._lack(needed, quorum)
            overdue = set(faults.due_back(number)).intersection(company.absent)
            if not (lack or overdue):
                return
            if time.monotonic() > until:
                if lack:
                    raise RunError(
                        f"waited {patience:g} s in round {self._events.round} for {lack}"
                    )
                faults.forget(overdue)
            self._coordinator.news(POLL_SECONDS)

    def _lack(self, needed: list[str], quorum: int) -> str | None:
        absent = self._company.absent
        for name in filter(absent.__contains__, needed):
            return f"{name}, which {self._cause_of_loss(name)}"
        nodes = [name for name in absent if name not in SERVERS]
        if (left := self._experiment.node_count - len(nodes)) < quorum:
            cause = f"{nodes[0]} {self._cause_of_loss(nodes[0])}"
            return f"a quorum of {quorum} (nodes left: {left}; {cause})"
        return None

    def _attempt(self, number: int, with_faults: bool) -> _Attempt:
        company, absent = self._company, self._company.absent
        self.planner.settle(False, [], _nodes_among(absent))
        attempt = _Attempt(
            self.planner.plan(number, _nodes_among(absent), AGGREGATOR not in absent)
        )
        strikes = self._faults.strike(attempt.plan, company.present) if with_faults else {}
        for victim, fault in strikes.items():
            self._events.add(victim, "scheduled", fault.mode)
            company.notify([victim], Notice(fault=fault))
        self._oversee(attempt)
        self._inspect(attempt, self._unsound(attempt))
        # Without the aggregator's word, a node may not have got the average.
        refreshed = attempt.plan.refreshed & set(_nodes_among(attempt.finished))
        was_served = AGGREGATOR not in attempt.setbacks
        self.planner.settle(
            bool(self._has_averaged(attempt)),
            refreshed if was_served else [],
            _nodes_among(company.absent),
        )
        return attempt

    def _oversee(self, attempt: _Attempt) -> None:
        """Pass on who is no longer worth waiting for, and close the round at its deadline."""
        company, deadline = self._company, self._experiment.liveness.deadline
        questions = orders.play(self._job, attempt.plan, next(self._serials))
        conversation, started = company.converse(questions), time.monotonic()
        pending = conversation.pending
        if unasked := questions.keys() - pending.keys():
            company.notify(pending, Notice(gone=unasked))
        while pending:
            wait = None
            if deadline and not attempt.is_closed and len(attempt.trained) >= self._quorum:
                wait = started + deadline - time.monotonic()
                if wait <= 0:
                    attempt.is_closed, wait = True, None
                    company.notify(pending, Notice(closed=True))
            if not (heard := conversation.hear(wait)):
                continue
            name, report = heard
            if report and report.HasField("aside"):
                self._heed(name, report.aside, attempt)
                continue
            if report:
                attempt.work[name] = work = report.work
                if not (name in SERVERS or work.unfinished or work.diverged):
                    attempt.trained.add(name)
            if not report or report.work.unfinished:
                company.notify(pending, Notice(gone=[name]))
        for name in questions.keys() - attempt.work.keys():
            attempt.setbacks[name] = self._cause_of_loss(name)
        if self._experiment.parts.vital_server not in attempt.setbacks:  # or nobody is to blame
            self._note_unfinished(attempt)

    def _heed(self, name: str, aside: Aside, attempt: _Attempt) -> None:
        if aside.trained:
            attempt.trained.add(name)
        elif aside.unreachable in self._experiment.participants:
            self._events.add(aside.unreachable, "unreachable", f"for {name}")
            self._company.notify([aside.unreachable], Notice(gone=[name]))
        else:
            attempt.links += [(name, link) for link in aside.links]
            self._company.notify([name], Notice(noted=True))

    def _note_unfinished(self, attempt: _Attempt) -> None:
        for name, work in attempt.work.items():
            if work.unfinished and attempt.is_closed:
                attempt.setbacks[name] = "missed the deadline"
                self._events.add(name, "late", attempt.setbacks[name])
            elif work.unfinished:
                attempt.setbacks[name] = f"broke off: {work.unfinished[:500]}"
                self._events.add(name, "unfinished", work.unfinished[:500])

    def _unsound(self, attempt: _Attempt) -> dict[str, str]:
        """Who holds or has sent numbers that are not finite."""
        unsound = {}
        for name, work in attempt.work.items():
            for sender in filter(self._experiment.participants.__contains__, work.refused):
                unsound[sender] = f"sent {name} numbers that are not finite"
                self._events.add(sender, "refused", unsound[sender])
        diverged = [name for name, work in attempt.work.items() if work.diverged]
        unsound |= dict.fromkeys(diverged, "diverged to nan or infinity: try a lower train.lr")
        attempt.setbacks |= unsound
        return unsound

    def _inspect(self, attempt: _Attempt, unsound: Mapping[str, str]) -> None:
        """Only now has everything arrived everywhere, so the counters are read in a second step."""
        sound = [name for name in list(self._company.present) if name not in unsound]
        holders = self._evaluator.holders(
            attempt.plan.number, sound, attempt.finished, bool(attempt.merged)
        )
        inspected = self._company.ask(
            orders.inspect(self._job, attempt.work, holders, self._relayed)
        )
        for name, (report, _) in inspected.items():
            attempt.links += [(name, link) for link in report.links]
            if name in self._relayed:
                self._relayed[name] = report.metrics
        attempt.layers = {name: inspected[name].tensors for name in holders if name in inspected}
        if attempt.layers.keys() <= {BACKEND}:
            attempt.layers = {}
        for name in holders - inspected.keys():
            attempt.setbacks[name] = self._cause_of_loss(name)
        for name, cause in unsound.items():
            self._company.send_back(name, cause)

    def _shortfall(self, attempt: _Attempt) -> str | None:
        """Why the attempt does not count, if it does not."""
        plan, setbacks = attempt.plan, attempt.setbacks
        needed = self._experiment.needed_in(plan.number)
        for name in filter(setbacks.__contains__, needed):
            return f"{name} {setbacks[name]}"
        must_merge = AGGREGATOR in needed and plan.averages
        counted = attempt.merged if attempt.merged or must_merge else attempt.finished
        if len(counted) >= self._quorum:
            return None
        causes = [f"{name} {cause}" for name, cause in sorted(setbacks.items())]
        lack = f"fewer than {self._quorum} nodes" if self._quorum > 1 else "no node"
        return f"{lack} saw it through; {causes[0] if causes else 'see events.csv'}"

    def _has_averaged(self, attempt: _Attempt) -> bool | None:
        by_agreement = {
            Agreement.SERVER: bool(attempt.merged),
            Agreement.MIXING: attempt.plan.averages,
        }
        return by_agreement.get(self._experiment.parts.agreement)

    def _cause_of_loss(self, name: str) -> str:
        return self._company.losses.get(name, (0, "has not come back"))[1]

    @property
    def _quorum(self) -> int:
        return self._experiment.quorum


def _nodes_among(names: Iterable[str]) -> list[int]:
    return [node_index(name) for name in names if name not in SERVERS]
