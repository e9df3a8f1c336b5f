"""One playing of a round, from its orders until everyone has reported or is lost."""

import time

from gradwire.control import orders
from gradwire.jobs.job import Job
from gradwire.playing.company import Company
from gradwire.recording.events import Events
from gradwire_core.frameworks import AGGREGATOR, SERVERS, Agreement, node_name
from gradwire_core.learning.schedule import RoundPlan
from gradwire_proto.control_pb2 import Aside, Link, Notice, Work


class Attempt:
    def __init__(self, job: Job, plan: RoundPlan, company: Company, events: Events) -> None:
        self.plan = plan
        self.work: dict[str, Work] = {}
        self.links: list[tuple[str, Link]] = []  # each reading, with whose it is
        self.setbacks: dict[str, str] = {}  # who did not see it through, and why
        self.unsound: dict[str, str] = {}  # those of them whose numbers are not finite
        self._job, self._experiment = job, job.experiment
        self._company, self._events = company, events
        self._trained: set[str] = set()  # the nodes that have done their own part
        self._is_closed = False  # by its deadline

    def play(self, serial: int) -> None:
        questions = orders.play(self._job, self.plan, serial)
        self._oversee(questions)
        for name in questions.keys() - self.work.keys():
            self.setbacks[name] = self._company.cause_of_loss(name)
        if self._experiment.parts.vital_server not in self.setbacks:  # or nobody is to blame
            self._note_unfinished()
        self._note_unsound()

    @property
    def merged(self) -> list[str]:
        return list(self.work.get(AGGREGATOR, Work()).merged)

    @property
    def finished(self) -> list[str]:
        nodes = map(node_name, self.plan.active)
        return [name for name in nodes if name in self.work and name not in self.setbacks]

    @property
    def has_averaged(self) -> bool | None:
        """None in a framework that never does."""
        by_agreement = {Agreement.SERVER: bool(self.merged), Agreement.MIXING: self.plan.averages}
        return by_agreement.get(self._experiment.parts.agreement)

    def shortfall(self) -> str | None:
        """Why it does not count, if it does not."""
        needed, quorum = self._experiment.needed_in(self.plan.number), self._experiment.quorum
        for name in filter(self.setbacks.__contains__, needed):
            return f"{name} {self.setbacks[name]}"
        must_merge = AGGREGATOR in needed and self.plan.averages
        if len(self.merged if self.merged or must_merge else self.finished) >= quorum:
            return None
        causes = [f"{name} {cause}" for name, cause in sorted(self.setbacks.items())]
        lack = f"fewer than {quorum} nodes" if quorum > 1 else "no node"
        return f"{lack} saw it through; {causes[0] if causes else 'see events.csv'}"

    def _oversee(self, questions: orders.Questions) -> None:
        """Pass on who is no longer worth waiting for, and close the round at its deadline."""
        conversation, started = self._company.converse(questions), time.monotonic()
        pending, notify = conversation.pending, self._company.notify
        if unasked := questions.keys() - pending.keys():
            notify(pending, Notice(gone=unasked))
        while pending:
            left = self._seconds_until_closing(started)
            if left is not None and left <= 0:
                self._is_closed = True
                notify(pending, Notice(closed=True))
                continue
            match conversation.hear(left):
                case (name, None):
                    notify(pending, Notice(gone=[name]))
                case (name, report) if report and report.HasField("aside"):
                    self._heed(name, report.aside)
                case (name, report) if report:
                    self.work[name] = work = report.work
                    if work.unfinished:
                        notify(pending, Notice(gone=[name]))
                    elif not (name in SERVERS or work.diverged):
                        self._trained.add(name)

    def _seconds_until_closing(self, started: float) -> float | None:
        deadline = self._experiment.liveness.deadline
        if not deadline or self._is_closed or len(self._trained) < self._experiment.quorum:
            return None
        return started + deadline - time.monotonic()

    def _heed(self, name: str, aside: Aside) -> None:
        if aside.trained:
            self._trained.add(name)
        elif aside.unreachable in self._experiment.participants:
            self._events.add(aside.unreachable, "unreachable", f"for {name}")
            self._company.notify([aside.unreachable], Notice(gone=[name]))
        else:
            self.links += [(name, link) for link in aside.links]
            self._company.notify([name], Notice(noted=True))

    def _note_unfinished(self) -> None:
        for name, work in self.work.items():
            if work.unfinished and self._is_closed:
                self.setbacks[name] = "missed the deadline"
                self._events.add(name, "late", self.setbacks[name])
            elif work.unfinished:
                self.setbacks[name] = f"broke off: {work.unfinished[:500]}"
                self._events.add(name, "unfinished", work.unfinished[:500])

    def _note_unsound(self) -> None:
        for name, work in self.work.items():
            for sender in filter(self._experiment.participants.__contains__, work.refused):
                self.unsound[sender] = f"sent {name} numbers that are not finite"
                self._events.add(sender, "refused", self.unsound[sender])
        diverged = [name for name, work in self.work.items() if work.diverged]
        self.unsound |= dict.fromkeys(diverged, "diverged to nan or infinity: try a lower train.lr")
        self.setbacks |= self.unsound
