"""Which models a framework has after a round, how they score, and which are kept."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from torch import nn

from gradwire.job import Job
from gradwire_core.errors import RunError
from gradwire_core.frameworks import AGGREGATOR, BACKEND, Agreement, node_index, node_name
from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.learner import executable
from gradwire_core.learning.local import Rows
from gradwire_core.learning.metrics import Score
from gradwire_core.learning.schedule import RoundPlan
from gradwire_core.learning.scoring import score
from gradwire_core.seeds import random_stream
from gradwire_core.tensors import Tensors

GLOBAL = "global"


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
    def __init__(self, job: Job) -> None:
        self.kept: Snapshot | None = None
        self._job, self._experiment = job, job.experiment
        self._layers = deepcopy(job.network.whole)

    @cached_property
    def _model(self) -> nn.Module:
        return executable(self._layers, self._experiment, "cpu")

    @property
    def kernels(self) -> str:
        return "plain" if self._model is self._layers else "tuned"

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
            snapshot.validation = self._score(snapshot, self._job.dataset.validation)
        if not (self.kept and self._experiment.train.patience) or snapshot.loss < self.kept.loss:
            self.kept = snapshot
        return list(snapshot.validation.values()) if is_wanted else []

    def is_out_of_patience(self, number: int) -> bool:
        patience = self._experiment.train.patience
        return bool(patience and self.kept and number - self.kept.round >= patience)

    def test(self) -> list[Score]:
        assert self.kept
        return list(self._score(self.kept, self._job.dataset.test).values())

    def _assemble(self, layers: dict[str, Tensors]) -> dict[str, Tensors]:
        fronts = {name: front for name, front in layers.items() if name != BACKEND}
        if AGGREGATOR in fronts:
            fronts = {GLOBAL: fronts[AGGREGATOR]}
        elif self._experiment.parts.agreement is Agreement.SERVER:
            # What averaging would give now. It is only scored, never handed out.
            rows = [len(self._job.shards[node_index(name)]) for name in fronts]
            fronts = {GLOBAL: weighted_mean(list(fronts.values()), rows)}
        return {name: front | layers.get(BACKEND, {}) for name, front in fronts.items()}

    def _score(self, snapshot: Snapshot, rows: Rows) -> dict[str, Score]:
        scores = {}
        for name, state in snapshot.models.items():
            self._layers.load_state_dict(state)
            scores[name] = score(self._model, self._job.dataset, rows)
            check_finite(scores[name].loss, f"the {name} model", snapshot.round)
        return scores


def check_finite(loss: float, subject: str, number: int) -> None:
    if not math.isfinite(loss):
        raise RunError(f"the loss of {subject} is {loss} in round {number}: try a lower train.lr")
