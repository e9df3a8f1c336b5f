"""The faults that a run inflicts on itself: whom, when, and until when. Only the victim is told."""

import time
from collections.abc import Collection

from gradwire.jobs.job import Job
from gradwire_core.frameworks import AGGREGATOR, BACKEND, node_name
from gradwire_core.learning.local import steps_per_round
from gradwire_core.learning.schedule import RoundPlan
from gradwire_core.schema.faults import ScriptedFault
from gradwire_core.seeds import random_stream
from gradwire_proto.control_pb2 import Fault

NOTICED_BY = 1.25  # timeouts: a hang that is given no length lasts until it has been noticed


class FaultSchedule:
    def __init__(self, job: Job) -> None:
        self._job, self._experiment = job, job.experiment
        self._script = job.experiment.scripted_faults
        self._struck: dict[str, ScriptedFault] = {}  # who has not been seen since

    def strike(self, plan: RoundPlan, present: Collection[str]) -> dict[str, Fault]:
        mode, number = self._experiment.dropout.mode, plan.number
        faults = {
            node_name(node): ScriptedFault(who=node_name(node), round=number, mode=mode)
            for node in plan.victims
        }
        faults |= {f.who: f for f in self._script if f.round == number and f.who in present}
        self._struck = {name: f for name, f in self._struck.items() if name not in present} | faults
        return {name: self._order(fault, plan) for name, fault in faults.items()}

    def is_barred(self, name: str, number: int, lost_at: float | None) -> bool:
        """Whether its fault is still to last, although it could be back."""
        fault = self._struck.get(name)
        if fault and fault.seconds and lost_at and fault.mode != "hang":
            return time.monotonic() < lost_at + fault.seconds
        return self._is_away(name, number)

    def due_back(self, number: int) -> list[str]:
        """A round waits for these, so that faults counted in rounds follow their schedule."""
        return [
            name
            for name, fault in self._struck.items()
            if not (fault.seconds or self._is_away(name, number))
        ]

    def forget(self, names: Collection[str]) -> None:
        self._struck = {name: f for name, f in self._struck.items() if name not in names}

    def _is_away(self, name: str, number: int) -> bool:
        """Rounds cannot pass without one that they need, so such a one is back at once."""
        if name in self._experiment.needed_in(number):
            return False
        own = (fault for fault in self._script if fault.who == name and fault.rounds)
        return any(fault.round < number < fault.round + (fault.rounds or 0) for fault in own)

    def _order(self, fault: ScriptedFault, plan: RoundPlan) -> Fault:
        seconds = fault.seconds or NOTICED_BY * self._experiment.liveness.timeout
        steps = self._steps_of(fault.who, plan)
        if steps is None:
            return Fault(mode=fault.mode, seconds=seconds)
        draw = random_stream(self._experiment.seed, f"fault of {fault.who}", plan.number)
        return Fault(mode=fault.mode, seconds=seconds, after_steps=1 + int(draw.random() * steps))

    def _steps_of(self, name: str, plan: RoundPlan) -> int | None:
        """None for a node that sits the round out."""
        rows, train = self._job.shard_rows, self._experiment.train
        steps = {node_name(node): steps_per_round(rows[node], train) for node in plan.active}
        return (steps | {BACKEND: sum(steps.values()), AGGREGATOR: 1}).get(name)
