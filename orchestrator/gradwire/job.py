"""An experiment with its rows and model. Once there is a job, no input can be refused."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gradwire.estimates.payload import Census, Sizes
from gradwire_core.data.agreement import agree
from gradwire_core.data.dataset import Dataset, Description, Integers
from gradwire_core.data.partition import deal
from gradwire_core.data.survey import Survey
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.learning.schedule import plan_rounds
from gradwire_core.models.network import Network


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
        _ = self.expected_payload  # it builds the model and draws the graphs, which may be refused

    @property
    def classes(self) -> list[str]:
        return list(self.encoder["classes"])

    @property
    def benign(self) -> int | None:
        benign: int | None = self.encoder["benign"]
        return benign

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


def check_without_rows(experiment: Experiment) -> None:
    """Refuse a wrong cut or graph now, rather than after people have joined their machines."""
    if experiment.data.test_path and not experiment.data.path:
        raise InputError(
            "data.test_path works only with data.path. A site that has a test file of its own "
            "joins with a folder, whose files are named for training and for testing"
        )
    Network.build(experiment, features=1, classes=2)
    next(plan_rounds(experiment))
