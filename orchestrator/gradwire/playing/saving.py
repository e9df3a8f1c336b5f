"""When to take a checkpoint, what goes into it, and what the coordinator takes back from it."""

import time
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import safetensors.torch

from gradwire.control import orders
from gradwire.evaluation import Evaluator, Snapshot
from gradwire.jobs.job import Job
from gradwire.playing.company import Company
from gradwire.results.checkpoints import Checkpoints
from gradwire_core import stateful
from gradwire_core.learning.metrics import Score
from gradwire_core.learning.schedule import Planner
from gradwire_core.tensors import bytes_of, layout_of, size_in_bytes

SHARE = 0.04  # of a run's time. It leaves room below 5% for one that takes longer than the last
LEAST_GAP_SECONDS = 1  # more often would only wear the disk, unless faults are scheduled
# A guess at the first one's cost, which errs on the slow side.
GUESSED_SECONDS_EACH, GUESSED_BYTES_PER_SECOND = 0.003, 200e6
KEPT = "kept"


class Saver:
    def __init__(
        self,
        job: Job,
        company: Company,
        checkpoints: Checkpoints,
        planner: Planner,
        evaluator: Evaluator,
    ) -> None:
        self._job, self._company, self._checkpoints = job, company, checkpoints
        self._planner, self._evaluator = planner, evaluator
        self.count, self.seconds = checkpoints.last.checkpoints, checkpoints.last.checkpoint_seconds
        self._changed: set[str] = set()
        self._began = self._ended = time.perf_counter()
        self._spent, self._cost = 0.0, _guess_cost(job)
        self._take_back()

    def is_due(self, number: int, played: Iterable[str]) -> bool:
        """Never after the last round, which is unlike the same round of a longer run."""
        experiment, now = self._job.experiment, time.perf_counter()
        self._changed.update(played)
        if number == experiment.rounds:
            return False
        if (every := experiment.checkpoints.every) is not None:
            return bool(every) and number % every == 0
        has_faults = experiment.faults or experiment.dropout.mode != "skip"
        is_affordable = self._spent + self._cost <= SHARE * (now - self._began)
        return is_affordable and bool(has_faults or now - self._ended >= LEAST_GAP_SECONDS)

    def collect(self, number: int) -> Callable[..., None]:
        """Fetch the parts. What is returned commits them, once the round has been recorded.

        Whoever is absent keeps its earlier part, which is the state that it will return with.
        """
        started = time.perf_counter()
        answers = self._company.ask(orders.save(self._job, self._changed))
        self._changed.clear()
        parts = {name: bytes_of(tensors["state"]) for name, (_, tensors) in answers.items()}
        planner = {name: int(value) for name, value in stateful.state_of(self._planner).items()}
        seconds, undone = time.perf_counter() - started, sorted(self._company.undone)
        return partial(self._commit, number, parts, planner, seconds, undone=undone)

    def _commit(
        self,
        number: int,
        parts: dict[str, memoryview],
        planner: dict[str, int],
        collecting_seconds: float,
        **totals: object,
    ) -> None:
        started, last = time.perf_counter() - collecting_seconds, self._checkpoints.last
        kept = self._evaluator.kept if self._job.experiment.train.patience else None
        if kept and kept.round > last.round:
            parts[KEPT] = memoryview(safetensors.torch.save(stateful.state_of(kept.models)))
        self._checkpoints.commit(
            round=number,
            parts=last.parts | self._checkpoints.write_parts(number, parts),
            planner=planner,
            kept=kept and {"round": kept.round, "scores": _plain(kept.validation)},
            checkpoints=self.count + 1,
            checkpoint_seconds=self.seconds + time.perf_counter() - started,
            **totals,
        )
        self._ended = time.perf_counter()
        self._cost = self._ended - started
        self._spent += self._cost
        self.count, self.seconds = self.count + 1, self.seconds + self._cost

    def _take_back(self) -> None:
        last = self._checkpoints.last
        if last.planner:
            stateful.restore(self._planner, last.planner)
        if last.kept and (file := self._checkpoints.state_of(KEPT)):
            scores = {n: Score(np.array(c), loss) for n, (c, loss) in last.kept["scores"].items()}
            models = {
                name: stateful.state_of(self._job.network.whole.state_dict()) for name in scores
            }
            stateful.restore(models, safetensors.torch.load(file))
            self._evaluator.kept = Snapshot(last.kept["round"], models, scores)


def _plain(scores: dict[str, Score]) -> dict[str, tuple[list[list[int]], float]]:
    return {name: (score.confusion.tolist(), score.loss_sum) for name, score in scores.items()}


def _guess_cost(job: Job) -> float:
    """Weights and Adam's two moments."""
    held = (job.network.held_by(name).state_dict() for name in job.experiment.participants)
    sizes = [3 * size_in_bytes(layout_of(layers)) for layers in held]
    return len(sizes) * GUESSED_SECONDS_EACH + sum(sizes) / GUESSED_BYTES_PER_SECOND
