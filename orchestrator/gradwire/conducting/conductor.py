"""One run, from launching its participants to its summary."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from grpc import StatusCode

from gradwire.conducting.display import Display
from gradwire.conducting.monitor import Monitor
from gradwire.conducting.resuming import Earlier
from gradwire.control.coordinator import COMPLETED, SUSPENDED, Coordinator
from gradwire.control.lobby import Applicant, Seat
from gradwire.evaluation import Evaluator
from gradwire.jobs.job import Job, Sites
from gradwire.launch.launcher import Launcher
from gradwire.playing.company import Company
from gradwire.playing.rounds import Rounds
from gradwire.playing.saving import Saver
from gradwire.recording.events import Events
from gradwire.recording.recorder import Recorder, RoundOutcome, write_settings
from gradwire.results import folders, plugins
from gradwire.results.checkpoints import Checkpoints, Commit
from gradwire.results.tables import Row
from gradwire_core import linux
from gradwire_core.errors import RunError
from gradwire_core.experiment import Experiment
from gradwire_core.learning.learner import torch_threads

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
        job: Job | Callable[[Experiment, Participants], Job],
        folder: Path,
        own_files: bool | None = False,
    ) -> None:
        """Continues whatever an earlier run has left in the folder, unless that has completed.

        Once all have joined, the folder says how the run ended, and no RunError is raised.
        """
        lock = folders.locked(
            folder / folders.CHECKPOINT / "lock", f"the run in {folder} is still going"
        )
        with lock, folders.released_unless_used(folder) as logs:
            earlier = Earlier.left_in(folder)
            earlier.check_settings(experiment)
            if isinstance(job, Job):
                earlier.check_data(job)
            if earlier.has_completed(experiment):
                return
            experiment = plugins.keep_copies(experiment, folder)
            if isinstance(job, Job):
                job = replace(job, experiment=experiment) if experiment.plugins() else job
                if not earlier.experiment:
                    write_settings(job, folder)
            self._stage(experiment, job, earlier, logs, own_files)

    def _stage(
        self,
        experiment: Experiment,
        job: Job | Callable[[Experiment, Participants], Job],
        earlier: Earlier,
        logs: Path,
        own_files: bool | None,
    ) -> None:
        self.monitor.begin(experiment, earlier.folder.name)
        linux.allow_many_sockets()
        seats = {place: Seat(*seat) for place, seat in (earlier.commit or Commit()).seats.items()}
        coordinator = Coordinator(experiment, self.launcher, own_files, seats)
        ending = (StatusCode.ABORTED, "the run was called off")
        try:
            self.launcher.start(experiment, coordinator.address, logs)
            is_open = self.launcher.venue.is_open
            participants = coordinator.gather(self.display.lobby if is_open else lambda *_: None)
            self.display.introduce({place: one.hello.name for place, one in participants.items()})
            if not isinstance(job, Job):
                earlier.check_data(job := job(experiment, participants))
            ending = SUSPENDED
            error = _Run(self, job, participants, coordinator, earlier).play()
            ending = (StatusCode.ABORTED, error) if error else COMPLETED
            self.monitor.linger(self.display.say)
        finally:
            try:
                coordinator.dismiss(ending)
            finally:
                self.launcher.stop()


class _Run:
    def __init__(
        self,
        stage: Stage,
        job: Job,
        participants: Participants,
        coordinator: Coordinator,
        earlier: Earlier,
    ) -> None:
        self._stage, self._job, self._coordinator = stage, job, coordinator
        self._origin = origin = earlier.commit or Commit(data_sha256=job.description.sha256)
        self._recorder = recorder = Recorder(job, earlier.folder, participants, origin)
        self._events = events = Events(recorder.events, recorder.seconds, self._tell)
        self._checkpoints = checkpoints = Checkpoints(earlier.folder, origin)
        checkpoints.commit(seats=coordinator.lobby.seats)
        self._company = company = Company(
            job, coordinator, stage.launcher, checkpoints, events, stage.monitor.find
        )
        self._evaluator = evaluator = Evaluator(job, company.ask)
        self._rounds = Rounds(
            job, company, evaluator, events, stage.monitor.relayed, recorder.before_orders
        )
        self._saver = Saver(job, company, checkpoints, self._rounds.planner, evaluator)

    def play(self) -> str | None:
        """Returns the cause of a failure."""
        experiment, status, error, test = self._job.experiment, "failed", None, []
        try:
            with (
                torch_threads(experiment.threads.evaluation),
                self._stage.display.rounds(experiment, self._origin.round),
            ):
                self._events.round = self._origin.round + 1
                if self._origin.round:
                    self._events.add(
                        "", "resumed", f"from the checkpoint of round {self._origin.round}"
                    )
                self._company.assemble()
                with ThreadPoolExecutor(1) as scorer:
                    self._train(scorer)
                if isinstance(self._job.rows, Sites):
                    self._rounds.muster_to_score(experiment.rounds)
                test = self._evaluator.test()
            status = "completed"
        except RunError as failure:
            error = str(failure)
        except OSError as failure:  # the nodes may as well wait: it can be resumed
            error = f"{failure}. Once that is mended, --resume continues the run"
            with suppress(OSError):
                self._checkpoints.sweep()
            raise OSError(error) from None
        except BaseException as other:
            is_interrupt = isinstance(other, KeyboardInterrupt)
            status, error = ("interrupted", None) if is_interrupt else ("failed", repr(other))
            raise
        finally:
            self._coordinator.on_lost = lambda *_: None
            totals = {
                "control_bytes": self._control_bytes() if linux.AVAILABLE else None,
                "rounds_undone": len(self._company.undone),
                "checkpoints": self._saver.count,
                "checkpoint_seconds": self._saver.seconds,
            }
            with suppress(*[OSError] * bool(error)):  # the first failure is the one to tell
                summary = self._recorder.finish(status, error, self._evaluator.kept, test, totals)
                self._stage.monitor.scored("test", summary)
        return error

    def _train(self, scorer: ThreadPoolExecutor) -> None:
        """Each round is scored while the next one trains, unless its score may end the run."""
        evaluator, has_sites = self._evaluator, isinstance(self._job.rows, Sites)
        scoring: Future[Any] = scorer.submit(lambda: None)
        for number in range(self._origin.round + 1, self._job.experiment.rounds + 1):
            outcome = self._rounds.play(number)
            scoring.result()
            may_stop = outcome.layers and evaluator.is_out_of_patience(number)
            if may_stop or has_sites:
                if has_sites and outcome.layers:
                    self._rounds.muster_to_score(number)
                is_scored = self._record(outcome)
                if may_stop and is_scored and evaluator.is_out_of_patience(number):
                    break
            else:
                scoring = scorer.submit(self._record, outcome)
            if self._saver.is_due(number, outcome.work):
                commit = self._saver.collect(number)
                scoring = scorer.submit(self._commit_after, scoring, commit)
                self._checkpoints.pending = scoring
        scoring.result()

    def _record(self, outcome: RoundOutcome) -> bool:
        """Returns whether the round has a score."""
        number, layers = outcome.plan.number, outcome.layers
        validation = self._evaluator.validate(number, layers) if layers else []
        row = self._recorder.add_round(outcome, validation)
        self._stage.display.round_ended(row)
        self._stage.monitor.round_ended(row)
        return bool(validation)

    def _commit_after(self, recording: Future[Any], commit: Callable[..., None]) -> None:
        recording.result()
        commit(seconds=self._recorder.seconds(), control_bytes=self._control_bytes())

    def _control_bytes(self) -> int:
        return self._origin.control_bytes + self._coordinator.control_bytes()

    def _tell(self, event: Row) -> None:
        self._stage.display.event(event)
        self._stage.monitor.event(event)
