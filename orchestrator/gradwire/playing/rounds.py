"""Playing a round with whoever is there, and again if too little came of it."""

import time
from collections.abc import Callable, Iterable
from itertools import count

from gradwire.control import orders
from gradwire.evaluation import Evaluator
from gradwire.jobs.job import Job
from gradwire.playing.attempt import Attempt
from gradwire.playing.company import Company
from gradwire.playing.faults import FaultSchedule
from gradwire.playing.muster import muster
from gradwire.recording.events import Events
from gradwire.recording.recorder import RoundOutcome
from gradwire.recording.traffic import Ledger
from gradwire_core.errors import RunError
from gradwire_core.frameworks import AGGREGATOR, BACKEND, SERVERS, node_index
from gradwire_core.learning.schedule import Planner, RoundPlan
from gradwire_core.tensors import Tensors
from gradwire_proto.control_pb2 import Notice

ATTEMPTS = 3


class Rounds:
    def __init__(
        self,
        job: Job,
        company: Company,
        evaluator: Evaluator,
        events: Events,
        relayed: dict[str, bytes],
        before_orders: Callable[[RoundPlan], None],
    ) -> None:
        """`relayed` holds the metrics pages that are to be fetched after each round."""
        self.planner = Planner(job.experiment)
        self._job, self._experiment, self._faults = job, job.experiment, FaultSchedule(job)
        self._company, self._evaluator = company, evaluator
        self._events, self._relayed = events, relayed
        self._serials, self._before_orders = count(1), before_orders

    def play(self, number: int) -> RoundOutcome:
        company, participants = self._company, self._experiment.participants
        started, ledger, lost = time.perf_counter(), Ledger(participants), set[str]()
        self._events.round = number
        for repeats in range(ATTEMPTS):
            muster(self._experiment, company, self._faults, number)
            counting = [name for name, who in dict(company.present).items() if who.hello.is_linux]
            attempt = self._begin(number, with_faults=not repeats)
            self._before_orders(attempt.plan)
            attempt.play(next(self._serials))
            layers = self._inspect(attempt)
            company.check_plugins()
            self._settle(attempt)
            ledger.book(attempt.links, counting, company.absent)
            lost.update(attempt.setbacks, company.absent)
            if not (shortfall := attempt.shortfall()):
                return RoundOutcome(
                    plan=attempt.plan,
                    seconds=time.perf_counter() - started,
                    work=attempt.work,
                    contributors=attempt.merged or attempt.finished,
                    lost=[name for name in participants if name in lost],
                    averaged=attempt.has_averaged,
                    links=ledger.rows(number),
                    layers=layers,
                )
            if repeats + 1 < ATTEMPTS:
                self._events.add("", "repeated", shortfall)
        raise RunError(f"round {number} failed {ATTEMPTS} times: {shortfall}")

    def muster_to_score(self, after: int) -> None:
        """Sites that a round's faults have struck still hold validation and test rows."""
        self._events.round = min(after + 1, self._experiment.rounds)
        muster(self._experiment, self._company, self._faults, after + 1, to_score=True)

    def _begin(self, number: int, with_faults: bool) -> Attempt:
        absent = self._company.absent
        self.planner.settle(averaged=False, refreshed=[], lost=_nodes_among(absent))
        plan = self.planner.plan(number, _nodes_among(absent), can_average=AGGREGATOR not in absent)
        strikes = self._faults.strike(plan, self._company.present) if with_faults else {}
        for victim, fault in strikes.items():
            self._events.add(victim, "scheduled", fault.mode)
            self._company.notify([victim], Notice(fault=fault))
        return Attempt(self._job, plan, self._company, self._events)

    def _inspect(self, attempt: Attempt) -> dict[str, Tensors]:
        """Only now has everything arrived everywhere, so the counters are read in a second step."""
        company, number = self._company, attempt.plan.number
        sound = [name for name in list(company.present) if name not in attempt.unsound]
        holders = self._evaluator.holders(number, sound, attempt.finished, bool(attempt.merged))
        inspected = company.ask(orders.inspect(self._job, attempt.work, holders, self._relayed))
        for name, (report, _) in inspected.items():
            attempt.links += [(name, link) for link in report.links]
            if name in self._relayed:
                self._relayed[name] = report.metrics
        for name in holders - inspected.keys():
            attempt.setbacks[name] = company.cause_of_loss(name)
        layers = {name: inspected[name].tensors for name in holders if name in inspected}
        return layers if layers.keys() - {BACKEND} else {}

    def _settle(self, attempt: Attempt) -> None:
        for name, cause in attempt.unsound.items():
            self._company.send_back(name, cause)
        absent, averaged = self._company.absent, bool(attempt.has_averaged)
        up_to_date: Iterable[int] = attempt.plan.refreshed & {*_nodes_among(attempt.finished)}
        if AGGREGATOR in (*absent, *attempt.setbacks):
            # It will return with an older model. Nodes that train on without it keep their own.
            is_vital = self._experiment.parts.vital_server == AGGREGATOR
            averaged, up_to_date = is_vital, range(self._experiment.node_count)
        self.planner.settle(averaged, up_to_date, _nodes_among(absent))


def _nodes_among(names: Iterable[str]) -> list[int]:
    return [node_index(name) for name in names if name not in SERVERS]
