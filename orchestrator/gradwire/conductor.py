"""One run, from launching its participants to its summary."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from gradwire.control import orders
from gradwire.control.coordinator import Coordinator
from gradwire.control.lobby import Applicant
from gradwire.display import Display
from gradwire.evaluation import Evaluator, check_finite
from gradwire.job import Job, Sites
from gradwire.launch.launcher import Launcher
from gradwire.monitor import Monitor
from gradwire.results import folders
from gradwire.results.recorder import Recorder, RoundOutcome
from gradwire_core import linux
from gradwire_core.errors import RunError
from gradwire_core.experiment import Experiment
from gradwire_core.learning.schedule import RoundPlan, plan_rounds

Participants = Mapping[str, Applicant]


@dataclass(frozen=True)
class Stage:
    """What serves one run after another."""

    launcher: Launcher
    display: Display
    monitor: Monitor

    def conduct(
        self,
        experiment: Experiment,
        job: Job | Callable[[Participants], Job],
        folder: Path,
        own_files: bool | None = False,
    ) -> None:
        """Once all have joined, the folder says how the run ended, and no RunError is raised."""
        error: str | None = "the run was called off"
        self.monitor.begin(experiment)
        linux.allow_many_sockets()
        with folders.released_unless_used(folder) as logs:
            coordinator = Coordinator(experiment, self.launcher, own_files)
            try:
                self.launcher.start(experiment, coordinator.address, logs)
                is_open = self.launcher.venue.is_open
                participants = coordinator.gather(
                    self.display.lobby if is_open else lambda *_: None
                )
                job = job if isinstance(job, Job) else job(participants)
                error = _Run(self, job, participants, coordinator, folder).play()
                self.monitor.linger(self.display.say)
            finally:
                try:
                    coordinator.dismiss(error)
                finally:
                    self.launcher.stop()


class _Run:
    def __init__(
        self,
        stage: Stage,
        job: Job,
        participants: Participants,
        coordinator: Coordinator,
        folder: Path,
    ) -> None:
        self._stage, self._job, self._participants = stage, job, participants
        self._coordinator = coordinator
        self._evaluator = Evaluator(job, coordinator)
        self._recorder = Recorder(job, folder, participants)

    def play(self) -> str | None:
        """Returns the cause of a failure."""
        experiment, status, error, test = self._job.experiment, "failed", None, []
        try:
            with (
                _torch_threads(experiment.threads.evaluation),
                self._stage.display.rounds(experiment),
            ):
                self._assemble()
                with ThreadPoolExecutor(1) as scorer:
                    self._train(scorer)
                test = self._evaluator.test()
            status = "completed"
        except RunError as failure:
            error = str(failure)
        except BaseException as other:
            is_interrupt = isinstance(other, KeyboardInterrupt)
            status, error = ("interrupted", None) if is_interrupt else ("failed", repr(other))
            raise
        finally:
            control_bytes = self._coordinator.control_bytes()
            summary = self._recorder.finish(
                status, error, self._evaluator.kept, test, control_bytes
            )
            self._stage.monitor.scored("test", summary)
        return error

    def _assemble(self) -> None:
        ask, venue = self._coordinator.ask, self._stage.launcher.venue
        ask(orders.welcome(self._job, self._participants, venue))
        ready = ask(orders.start(self._job))
        ask(orders.roster(ready, self._participants, venue))
        self._stage.monitor.find(self._participants)

    def _train(self, scorer: ThreadPoolExecutor) -> None:
        """Each round is scored while the next one trains, unless its score may end the run."""
        evaluator = self._evaluator
        scoring: Future[None] = scorer.submit(lambda: None)
        for plan in plan_rounds(self._job.experiment):
            outcome = self._play_round(plan)
            scoring.result()
            may_stop = outcome.layers and evaluator.is_out_of_patience(plan.number)
            if may_stop or isinstance(self._job.rows, Sites):  # sites score their own rows
                self._record(outcome)
            else:
                scoring = scorer.submit(self._record, outcome)
            if may_stop and evaluator.is_out_of_patience(plan.number):
                break
        scoring.result()

    def _play_round(self, plan: RoundPlan) -> RoundOutcome:
        started, relayed = time.perf_counter(), self._stage.monitor.relayed
        played = self._coordinator.ask(orders.play(self._job, plan))
        work = {name: answer.report.work for name, answer in played.items()}
        for name, done in work.items():
            check_finite(done.loss_sum, name, plan.number)
        # Only now has everything arrived everywhere, so the counters are read in a second step.
        holders = self._evaluator.holders(plan)
        inspected = self._coordinator.ask(orders.inspect(self._job, played, holders, relayed))
        relayed.update({name: inspected[name].report.metrics for name in relayed})
        return RoundOutcome(
            plan=plan,
            seconds=time.perf_counter() - started,
            work=work,
            links={name: answer.report.links for name, answer in inspected.items()},
            layers={name: inspected[name].tensors for name in holders},
        )

    def _record(self, outcome: RoundOutcome) -> None:
        number, layers = outcome.plan.number, outcome.layers
        validation = self._evaluator.validate(number, layers) if layers else []
        row = self._recorder.add_round(outcome, validation)
        self._stage.display.round_ended(row)
        self._stage.monitor.round_ended(row)


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    """This may be the user's own process, so the setting is put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
