"""Which models a framework has after a round, how they score, and which are kept."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from statistics import fmean

from gradwire.control import orders
from gradwire.control.conversation import Answer, Question
from gradwire.jobs.job import Dealt, Job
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
from gradwire_core.learning.conduct import adversaries_of
from gradwire_core.learning.metrics import Score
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
        return fmean([score.loss for score in self.validation.values()] or [math.inf])

    @property
    def best(self) -> str:
        """The model to deploy."""
        return min(self.validation or self.models, key=self._loss_of)

    def _loss_of(self, name: str) -> float:
        return self.validation[name].loss if self.validation else 0


class Evaluator:
    def __init__(
        self, job: Job, ask: Callable[[Mapping[str, Question]], dict[str, Answer]]
    ) -> None:
        self.kept: Snapshot | None = None
        self._job, self._experiment, self._ask = job, job.experiment, ask
        self._scorer = Scorer(job.network, job.experiment)
        nodes = set(range(job.experiment.node_count))
        self._honest = set(map(node_name, nodes.difference(adversaries_of(job.experiment))))

    def holders(
        self, number: int, present: Collection[str], trained: list[str], averaged: bool
    ) -> list[str]:
        """Whose layers are needed after this round. The lost and the dishonest are not scored."""
        experiment = self._experiment
        every, is_last = experiment.evaluation.every, number == experiment.rounds
        if not is_last and (not every or number % every):
            return []
        back = [BACKEND] if experiment.parts.is_split else []
        if experiment.parts.agreement is Agreement.SERVER:
            if experiment.adversary_count and not averaged:
                return []  # only the server knows what it would get
            return back + ([AGGREGATOR] if averaged else trained)
        scored = self._honest.intersection(present)
        draw = random_stream(experiment.seed, "evaluation", number)
        nodes = [n for n in draw.permutation(experiment.node_count) if node_name(n) in scored]
        may_be_final = is_last or experiment.train.patience
        sampled = nodes if may_be_final else nodes[: experiment.evaluation.models]
        return back + list(map(node_name, sorted(sampled)))

    def validate(self, number: int, layers: dict[str, Tensors]) -> list[Score]:
        """Score what the holders sent, and keep it if it may be the run's result."""
        snapshot = Snapshot(number, self._assemble(layers))
        is_wanted = self._experiment.evaluation.every > 0
        if is_wanted or len(snapshot.models) > 1:  # to choose among several
            by_site = self._assess_all(snapshot, "validation")
            snapshot.validation = dict(zip(snapshot.models, map(pooled, by_site), strict=False))
        rival = self.kept if self._experiment.train.patience else None
        is_comparable = self._is_comparable(snapshot)
        to_beat = rival.loss if rival and self._is_comparable(rival) else None
        if to_beat is None or (is_comparable and snapshot.loss < to_beat):
            self.kept = snapshot
        return list(snapshot.validation.values()) if is_wanted and is_comparable else []

    def is_out_of_patience(self, number: int) -> bool:
        patience = self._experiment.train.patience
        return bool(patience and self.kept and number - self.kept.round >= patience)

    def test(self) -> list[BySite]:
        """A score for each final model."""
        if not (scores := self.kept and self._assess_all(self.kept, "test")):
            raise RunError("every node was lost before the test")
        return scores

    def _is_comparable(self, snapshot: Snapshot) -> bool:
        """Without an absent site's rows, a score may be better for that reason alone."""
        rows = self._job.counts.validation.sum()
        return any(score.confusion.sum() == rows for score in snapshot.validation.values())

    def _assemble(self, layers: dict[str, Tensors]) -> dict[str, Tensors]:
        fronts = {name: front for name, front in layers.items() if name != BACKEND}
        if AGGREGATOR in fronts:
            fronts = {GLOBAL: fronts[AGGREGATOR]}
        elif self._experiment.parts.agreement is Agreement.SERVER:
            # What averaging would give now. It is only scored, never handed out.
            rows = [self._job.shard_rows[node_index(name)] for name in fronts]
            fronts = {GLOBAL: weighted_mean(list(fronts.values()), rows)}
        return {name: front | layers.get(BACKEND, {}) for name, front in fronts.items()}

    def _assess_all(self, snapshot: Snapshot, part: str) -> list[BySite]:
        """On the rows of the sites that scored every model. Empty if none did."""
        each = [self._assess(snapshot, name, part) for name in snapshot.models]
        sites = [site for site in each[0] if all(site in scores for scores in each)]
        return [{site: scores[site] for site in sites} for scores in each if sites]

    def _assess(self, snapshot: Snapshot, name: str, part: str) -> BySite:
        """Held-out rows are scored where they lie."""
        rows, weights = self._job.rows, snapshot.models[name]
        if isinstance(rows, Dealt):
            held_out = rows.dataset.part(getattr(rows.dataset, part))
            scores = {COORDINATOR: self._scorer.score(weights, held_out)}
        else:
            answers = self._ask(orders.assess(self._job, weights, part))
            scores = {
                site: Score(tensors["confusion"].numpy(), report.loss_sum)
                for site, (report, tensors) in answers.items()
            }
        if scores and not math.isfinite(loss := pooled(scores).loss):
            or_attack = "adversary.scale or " * bool(self._experiment.adversary_count)
            raise RunError(
                f"the loss of the {name} model is {loss} in round {snapshot.round}: "
                f"try a lower {or_attack}train.lr"
            )
        return scores


def pooled(scores: BySite) -> Score:
    return reduce(add, scores.values())
