"""An experiment with its rows and model. Once there is a job, no input can be refused."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gradwire.jobs.checks import check_neighbourhoods, try_own_algorithm
from gradwire.jobs.payload import Census, Sizes
from gradwire_core import catalog
from gradwire_core.data.agreement import agree
from gradwire_core.data.dataset import Dataset, Description, Integers
from gradwire_core.data.partition import deal
from gradwire_core.data.survey import Survey
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.models.network import Network

if TYPE_CHECKING:
    from gradwire.jobs.budget import Charge

FEWEST_OBSERVED = 20  # rows, for a measure of disclosure to mean anything


class Dealt(NamedTuple):
    """The coordinator holds the table."""

    dataset: Dataset
    shards: list[Integers]


class Sites(NamedTuple):
    """Each node holds its own file."""

    class_of: dict[str, list[int]]


class ClassCounts(NamedTuple):
    shards: list[Integers]
    train: Integers  # before oversampling
    validation: Integers
    test: Integers


@dataclass(frozen=True)
class Job:
    experiment: Experiment
    rows: Dealt | Sites
    encoder: dict[str, Any]
    description: Description
    counts: ClassCounts

    @classmethod
    def dealing(cls, experiment: Experiment, dataset: Dataset) -> "Job":
        def count(rows: Integers) -> Integers:
            return np.bincount(dataset.labels[rows], minlength=len(dataset.classes))

        shards = deal(dataset, experiment.data, experiment.node_count, experiment.seed)
        distinct = dataset.train[np.diff(dataset.train, prepend=-1) > 0]  # they are sorted
        counts = ClassCounts(
            [*map(count, shards)], *map(count, [distinct, dataset.validation, dataset.test])
        )
        return cls(experiment, Dealt(dataset, shards), dataset.encoder, dataset.description, counts)

    @classmethod
    def among_sites(cls, experiment: Experiment, surveys: Mapping[str, Survey]) -> "Job":
        agreed = agree(surveys, experiment.data)

        def count(part: str) -> list[Integers]:
            return [agreed.class_counts(site, survey, part) for site, survey in surveys.items()]

        totals = [np.sum(count(part), axis=0) for part in ("train", "validation", "test")]
        counts = ClassCounts(count("oversampled"), *totals)
        return cls(experiment, Sites(agreed.class_of), agreed.encoder, agreed.description, counts)

    def __post_init__(self) -> None:
        experiment = self.experiment
        try_own_algorithm(experiment, self.network)
        _ = self.expected_payload, self.charges  # codecs, graphs and budgets may be refused
        check_neighbourhoods(experiment)
        attack = experiment.adversary.attack if experiment.adversary_count else None
        if attack == "benign-labels" and self.benign is None:
            raise InputError("adversary.attack=benign-labels needs a benign class: set data.benign")
        held_out = min(self.counts.validation.sum(), self.counts.test.sum())
        if experiment.measures_disclosure and held_out < FEWEST_OBSERVED:
            raise InputError(
                f"privacy.disclosure needs {FEWEST_OBSERVED} validation rows and as many test rows"
            )

    @property
    def classes(self) -> list[str]:
        return list(self.encoder["classes"])

    @property
    def benign(self) -> int | None:
        benign: int | None = self.encoder["benign"]
        return benign

    @property
    def shared_class_counts(self) -> Integers:
        """What may be told of the classes' sizes."""
        if self.experiment.is_private:
            return self.counts.validation
        return np.asarray(np.sum(self.counts.shards, axis=0))

    @cached_property
    def charges(self) -> list["Charge"]:
        """What a round costs each node in privacy. Empty without DP-SGD."""
        if not self.experiment.is_private:
            return []
        if not find_spec("opacus"):
            raise InputError("privacy.epsilon needs Opacus: install gradwire[privacy]")
        from gradwire.jobs.budget import charges_per_round
        from gradwire_core.privacy.dpsgd import check_model

        with catalog.blamed(self.experiment.model.name, "under Opacus"):
            check_model(self.network)
        return charges_per_round(self.experiment, self.shard_rows, self.census.rounds_in)

    @cached_property
    def shard_rows(self) -> list[int]:
        return [int(counts.sum()) for counts in self.counts.shards]

    @cached_property
    def network(self) -> Network:
        return Network.build(self.experiment, self.encoder["features"], len(self.classes))

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self.experiment, self.network)

    @cached_property
    def census(self) -> Census:
        return Census.of(self.experiment)

    @cached_property
    def expected_payload(self) -> int:
        return self.census.payload(self.sizes, self.shard_rows)
