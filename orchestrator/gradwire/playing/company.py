"""Who is in the run right now: it takes participants in, and back in, and notes who is lost."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping

from gradwire.control import orders
from gradwire.control.conversation import Answer, Conversation, Question
from gradwire.control.coordinator import PLUGIN_FAILED, SILENT, Coordinator
from gradwire.control.lobby import Applicant
from gradwire.jobs.job import Job
from gradwire.launch.launcher import Launcher
from gradwire.recording.events import Events
from gradwire.results.checkpoints import Checkpoints
from gradwire.trust.permits import issue_permits
from gradwire_core.errors import RunError
from gradwire_proto.control_pb2 import Notice

RESTART_SECONDS = 2  # between starts of a participant that dies before it is back in


class Company:
    def __init__(
        self,
        job: Job,
        coordinator: Coordinator,
        launcher: Launcher,
        checkpoints: Checkpoints,
        events: Events,
        on_admitted: Callable[[Mapping[str, Applicant]], None],
    ) -> None:
        self.present: dict[str, Applicant] = {}  # other threads remove from it
        self.losses: dict[str, tuple[float, str]] = {}  # each one's last: when, and why
        self.undone = set(checkpoints.last.undone)
        self._job, self._coordinator, self._launcher = job, coordinator, launcher
        self._checkpoints, self._events, self._on_admitted = checkpoints, events, on_admitted
        venue = launcher.venue
        self._permits = issue_permits(job.experiment.participants, tls=bool(venue.keys.certificate))
        self._entering: dict[str, Applicant] = {}
        self._addresses: dict[str, str] = {}
        self._restarted: dict[str, float] = {}
        self._lock = threading.Lock()
        coordinator.on_lost = self._note_loss

    @property
    def absent(self) -> list[str]:
        return [name for name in self._job.experiment.participants if name not in self.present]

    def assemble(self) -> None:
        """One that fails at this point would do so again, unlike one that dies."""
        self.admit()
        for name, (_, cause) in list(self.losses.items()):
            if cause != SILENT:
                raise RunError(f"{name} {cause}")

    def check_plugins(self) -> None:
        """Going back to a checkpoint would only hide a fault in the user's code."""
        for name, (_, cause) in list(self.losses.items()):
            if cause.startswith(PLUGIN_FAILED):
                raise RunError(f"{name} {cause}")

    def admit(self, is_barred: Callable[[str], bool] = lambda _: False) -> None:
        """Give whoever is waiting its name, its rows and its last saved state."""
        seated = self._coordinator.lobby.seated()
        self._entering = {n: seated[n] for n in self.absent if n in seated and not is_barred(n)}
        if not (entering := dict(self._entering)):
            return
        ask, job = self._coordinator.ask, self._job
        ask({who: orders.welcome(job, who, self._permits[name]) for name, who in entering.items()})
        ready = ask({who: orders.start(job, name) for name, who in entering.items()})
        for name, who in entering.items():
            if state := self._checkpoints.state_of(name):
                ask({who: orders.restore(state)})
        found = orders.addresses(ready, entering, self._launcher.venue)
        self._addresses |= found
        told = entering | (self.present if found else {})
        listening = ask(dict.fromkeys(told.values(), orders.roster(self._addresses)))
        for name in filter(listening.__contains__, entering):
            self._let_in(name, entering[name])
        self._on_admitted(entering)

    def revive(self, names: Iterable[str]) -> None:
        now = time.monotonic()
        due = [name for name in names if now - self._restarted.get(name, -1e9) > RESTART_SECONDS]
        if due:
            self._restarted |= dict.fromkeys(self._launcher.revive(due), now)

    def wait_for_news(self, seconds: float) -> None:
        self._coordinator.news(seconds)

    def cause_of_loss(self, name: str) -> str:
        return self.losses[name][1] if name in self.losses else SILENT

    def converse(self, questions: Mapping[str, Question]) -> Conversation:
        return self._coordinator.converse(self._to_present(questions))

    def ask(self, questions: Mapping[str, Question]) -> dict[str, Answer]:
        return self._coordinator.ask(self._to_present(questions))

    def notify(self, names: Collection[str], notice: Notice) -> None:
        self._coordinator.notify(filter(None, map(self.present.get, names)), notice)

    def send_back(self, name: str, cause: str) -> None:
        """It will join again, and so go back to its last saved state."""
        if applicant := self.present.get(name):
            self._coordinator.drop(applicant, cause)

    def _to_present(self, questions: Mapping[str, Question]) -> dict[Applicant, Question]:
        present = dict(self.present)
        return {present[name]: question for name, question in questions.items() if name in present}

    def _let_in(self, name: str, applicant: Applicant) -> None:
        with self._lock:
            if self._entering.pop(name, None) is not applicant:
                return
            self.present[name] = applicant
        self._restarted.pop(name, None)
        if name in self.losses:
            self._events.add(name, "returned", f"from {applicant.host}")
            self._note_lost_work(name)

    def _note_lost_work(self, name: str) -> None:
        """Others' work lives on in the models that they have shared."""
        experiment = self._job.experiment
        rounds = range(self._checkpoints.round_of(name) + 1, self._events.round)
        if rounds and (experiment.parts.pooled or name == experiment.parts.vital_server):
            self.undone.update(rounds)
            self._events.add(name, "undone", f"its training from round {rounds[0]} on is lost")

    def _note_loss(self, applicant: Applicant, cause: str) -> None:
        with self._lock:
            for group in (self.present, self._entering):
                if group.get(applicant.place) is applicant:
                    self.losses[applicant.place] = (time.monotonic(), cause)
                    del group[applicant.place]
                    self._events.add(applicant.place, "lost", cause)
