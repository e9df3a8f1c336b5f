"""What the coordinator tells each participant."""

from collections.abc import Collection, Iterable

import torch

from gradwire.coordinator import Question
from gradwire.job import Job
from gradwire_core.frameworks import node_name
from gradwire_core.learning.exchanges import Part
from gradwire_core.learning.schedule import RoundPlan
from gradwire_core.tensors import layout_of
from gradwire_proto.control_pb2 import (
    Exchange,
    Inspect,
    Member,
    Order,
    Roster,
    Round,
    Start,
    Welcome,
)

Questions = dict[str, Question]


def welcome(job: Job) -> Questions:
    def order(rows: int) -> Order:
        return Order(
            welcome=Welcome(
                experiment=job.experiment.model_dump_json(),
                features=job.network.features,
                classes=len(job.dataset.classes),
                data_folder=str(job.dataset.folder.absolute()),
                rows=rows,
            )
        )

    return {name: Question(order(0)) for name in job.experiment.parts.servers} | {
        node_name(node): Question(order(len(shard)), {"shard": torch.tensor(shard)})
        for node, shard in enumerate(job.shards)
    }


def start(job: Job) -> Questions:
    return {
        name: Question(Order(start=Start()), job.network.held_by(name).state_dict())
        for name in job.experiment.participants
    }


def roster(addresses: dict[str, str]) -> Questions:
    listening = {name: address for name, address in addresses.items() if address}
    return dict.fromkeys(addresses, Question(Order(roster=Roster(addresses=listening))))


def play(job: Job, plan: RoundPlan) -> Questions:
    """A node that is out gets no order."""
    members = [
        Member(node=node, rows=len(job.shards[node]), refresh=node in plan.refreshed)
        for node in plan.rotation
    ]
    rounds = {
        name: Round(number=plan.number, average=plan.averages, members=members)
        for name in job.experiment.parts.servers
    }
    for node in plan.active:
        rounds[node_name(node)] = Round(
            number=plan.number,
            refresh=node in plan.refreshed,
            average=plan.averages,
            exchanges=[_exchange(parts[node]) for parts in plan.exchanges],
            neighbours=map(node_name, plan.neighbours.get(node, [])),
        )
    return {name: Question(Order(round=order)) for name, order in rounds.items()}


def inspect(job: Job, names: Iterable[str], holders: Collection[str]) -> Questions:
    """Everyone's counters, and the models of `holders`."""
    with_model = Order(inspect=Inspect(model=True))
    return dict.fromkeys(names, Question(Order(inspect=Inspect()))) | {
        name: Question(with_model, expected=layout_of(job.network.held_by(name).state_dict()))
        for name in holders
    }


def _exchange(part: Part) -> Exchange:
    return Exchange(
        send_before=map(node_name, part.send_before),
        receive=map(node_name, part.receive),
        weights=part.weights,
        send_after=map(node_name, part.send_after),
    )
