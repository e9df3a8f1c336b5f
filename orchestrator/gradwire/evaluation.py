"""Which models a framework has after a round, how they score, and which are kept."""

import math
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from statistics import fmean

from gradwire.control import orders
from gradwire.control.coordinator import Coordinator
from gradwire.job import Dealt, Job
from gradwire_core.errors import RunError
from gradwire_core.frameworks import (
    AGGREGATOR,
    BACKEND,
    COORDINATOR,
    Agreement,
    node_index,
    node_name,
)
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.metrics import Score
from gradwire_core.learning.schedule import RoundPlan
from gradwire_core.learning.scoring import Scorer
from gradwire_core.seeds import random_stream
from gradwire_core.tensors import Tensors

GLOBAL = "global"

BySite = dict[str, Score]


@dataclass
class Snapshot:
    """Whole models, in participant order: the global one, or some nodes' own."""

    round: int
    models: dict[str, Tensors]
    validation: dict[str, Score] = field(default_factory=dict)

    @property
    def loss(self) -> float:
        return fmean(score.loss for score in self.validation.values())

    @property
    def best(self) -> str:
        """The model to deploy."""
        return min(self.validation or self.models, key=self._loss_of)

    def _loss_of(self, name: str) -> float:
        return self.validation[name].loss if self.validation else 0


class Evaluator:
    def __init__(self, job: Job, coordinator: Coordinator) -> None:
        self.kept: Snapshot | None = None
        self._job, self._experiment, self._coordinator = job, job.experiment, coordinator
        self._scorer = Scorer(job.network, job.experiment)

    def holders(self, plan: RoundPlan) -> list[str]:
        """Whose layers are needed after this round."""
        experiment = self._experiment
        every, is_last = experiment.evaluation.every, plan.number == experiment.rounds
        if not is_last and (not every or plan.number % every):
            return []
        back = [BACKEND] if experiment.parts.is_split else []
        if experiment.parts.agreement is Agreement.SERVER:
            return back + ([AGGREGATOR] if plan.averages else list(map(node_name, plan.active)))
        nodes = random_stream(experiment.seed, "evaluation", plan.number).permutation(
            experiment.node_count
        )
        may_be_final = is_last or experiment.train.patience
        sampled = nodes if may_be_final else nodes[: experiment.evaluation.models]
        return back + list(map(node_name, sorted(sampled)))

    def validate(self, number: int, layers: dict[str, Tensors]) -> list[Score]:
        """Score what the holders sent, and keep it if it may be the run's result."""
        snapshot = Snapshot(number, self._assemble(layers))
        is_wanted = self._experiment.evaluation.every > 0
        if is_wanted or len(snapshot.models) > 1:  # to choose among several
            snapshot.validation = {
                name: pooled(self._assess(snapshot, name, "validation")) for name in snapshot.models
            }
        if not (self.kept and self._experiment.train.patience) or snapshot.loss < self.kept.loss:
            self.kept = snapshot
        return list(snapshot.validation.values()) if is_wanted else []

    def is_out_of_patience(self, number: int) -> bool:
        patience = self._experiment.train.patience
        return bool(patience and self.kept and number - self.kept.round >= patience)

    def test(self) -> list[BySite]:
        """A score for each final model."""
        assert self.kept
        return [self._assess(self.kept, name, "test") for name in self.kept.models]

    def _assemble(self, layers: dict[str, Tensors]) -> dict[str, Tensors]:
        fronts = {name: front for name, front in layers.items() if name != BACKEND}
        if AGGREGATOR in fronts:
            fronts = {GLOBAL: fronts[AGGREGATOR]}
        elif self._experiment.parts.agreement is Agreement.SERVER:
            # What averaging would give now. It is only scored, never handed out.
            rows = [self._job.shard_rows[node_index(name)] for name in fronts]
            fronts = {GLOBAL: weighted_mean(list(fronts.values()), rows)}
        return {name: front | layers.get(BACKEND, {}) for name, front in fronts.items()}

    def _assess(self, snapshot: Snapshot, name: str, part: str) -> BySite:
        """Held-out rows are scored where they lie."""
        rows, weights = self._job.rows, snapshot.models[name]
        if isinstance(rows, Dealt):
            held_out = rows.dataset.part(getattr(rows.dataset, part))
            scores = {COORDINATOR: self._scorer.score(weights, held_out)}
        else:
            answers = self._coordinator.ask(orders.assess(self._job, weights, part))
            scores = {
                site: Score(tensors["confusion"].numpy(), report.loss_sum)
                for site, (report, tensors) in answers.items()
            }
        check_finite(pooled(scores).loss, f"the {name} model", snapshot.round)
        return scores


def pooled(scores: BySite) -> Score:
    return reduce(add, scores.values())


def check_finite(loss: float, subject: str, number: int) -> None:
    if not math.isfinite(loss):
        raise RunError(f"the loss of {subject} is {loss} in round {number}: try a lower train.lr")
