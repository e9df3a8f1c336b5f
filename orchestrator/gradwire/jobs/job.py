"""An experiment with its rows and model. Once there is a job, no input can be refused."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gradwire.jobs.payload import Census, Sizes
from gradwire_core import catalog
from gradwire_core.compatibility import too_few
from gradwire_core.data.agreement import agree
from gradwire_core.data.dataset import Dataset, Description, Integers
from gradwire_core.data.partition import deal
from gradwire_core.data.survey import Survey
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import node_name
from gradwire_core.learning.schedule import plan_rounds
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
        _ = self.expected_payload  # it builds the model and draws the graphs, which may be refused
        _ = self.charges
        experiment = self.experiment
        _check_neighbourhoods(experiment)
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


def check_without_rows(experiment: Experiment) -> None:
    """Refuse a wrong cut or graph now, rather than after people have joined their machines."""
    if experiment.data.test_path and not experiment.data.path:
        raise InputError(
            "data.test_path works only with data.path. A site that has a test file of its own "
            "joins with a folder, whose files are named for training and for testing"
        )
    if own_model := experiment.plugins().get("model.name"):
        own_model.load()  # it may be made for one width, which only the rows will tell
    else:
        Network.build(experiment, features=1, classes=2)
    next(plan_rounds(experiment))
    _check_neighbourhoods(experiment)


def _check_neighbourhoods(experiment: Experiment) -> None:
    if not experiment.parts.has_graph or experiment.fewest_updates == 1:
        return
    for plan in filter(lambda plan: plan.averages, plan_rounds(experiment)):
        for node in set(plan.active).difference(plan.victims):
            heard = 1 + len({*plan.neighbours[node]} - {*plan.victims})
            if heard < experiment.fewest_updates:
                raise InputError(
                    f"{too_few(experiment)}, and {node_name(node)} has {heard} in round "
                    f"{plan.number}, its own included: use a denser topology.kind, or clip"
                )
