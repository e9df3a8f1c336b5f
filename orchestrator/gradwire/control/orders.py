"""What the coordinator tells each participant."""

import json
from collections.abc import Collection, Iterable, Mapping

import torch

from gradwire.control.coordinator import Answer, Question
from gradwire.control.lobby import Applicant
from gradwire.control.permits import issue_permits
from gradwire.job import Job, Sites
from gradwire.launch.launcher import Venue
from gradwire_core.addresses import Address
from gradwire_core.frameworks import SERVERS, node_index, node_name
from gradwire_core.learning.exchanges import Part
from gradwire_core.learning.schedule import RoundPlan
from gradwire_core.tensors import Spec, Tensors, layout_of
from gradwire_proto.control_pb2 import (
    Assess,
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


def welcome(job: Job, participants: Mapping[str, Applicant], venue: Venue) -> Questions:
    permits = issue_permits(participants, tls=bool(venue.keys.certificate))
    questions, experiment = {}, job.experiment.model_dump_json()
    for name, participant in participants.items():
        order = Order(
            welcome=Welcome(
                name=name,
                experiment=experiment,
                features=job.network.features,
                classes=job.network.classes,
                permit=permits[name],
            )
        )
        rows = None if name in SERVERS else _add_rows(order.welcome, job, participant)
        questions[name] = Question(order, rows)
    return questions


def _add_rows(welcome: Welcome, job: Job, node: Applicant) -> Tensors | None:
    if isinstance(job.rows, Sites):
        welcome.encoder = json.dumps(job.encoder)
        welcome.class_of.extend(job.rows.class_of[node.place])
        return None
    dataset, shard = job.rows.dataset, job.rows.shards[node_index(node.place)]
    welcome.rows = len(shard)
    if node.hello.shares_disk:
        welcome.data_folder = str(dataset.folder.absolute())
        return {"shard": torch.tensor(shard)}
    features, labels = dataset.features[shard], dataset.labels[shard]
    return {"features": torch.from_numpy(features), "labels": torch.from_numpy(labels)}


def start(job: Job) -> Questions:
    return {
        name: Question(Order(start=Start()), job.network.held_by(name).state_dict())
        for name in job.experiment.participants
    }


def roster(
    ready: Mapping[str, Answer], participants: Mapping[str, Applicant], venue: Venue
) -> Questions:
    addresses = {}
    for name, (report, _) in ready.items():
        if report.address:
            host, port = Address.parse(report.address).or_at(participants[name].host)
            addresses[name] = str(Address("" if venue.one_host and name in SERVERS else host, port))
    return dict.fromkeys(ready, Question(Order(roster=Roster(addresses=addresses))))


def play(job: Job, plan: RoundPlan) -> Questions:
    """A node that is out gets no order."""
    members = [
        Member(node=node, rows=job.shard_rows[node], refresh=node in plan.refreshed)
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


def inspect(
    job: Job, names: Iterable[str], holders: Collection[str], relayed: Collection[str]
) -> Questions:
    """Everyone's counters, the models of `holders`, and the metrics of the `relayed`."""
    return {
        name: Question(
            Order(inspect=Inspect(model=name in holders, metrics=name in relayed)),
            expected=layout_of(job.network.held_by(name).state_dict()) if name in holders else None,
        )
        for name in dict.fromkeys([*names, *holders, *relayed])
    }


def assess(job: Job, weights: Tensors, part: str) -> Questions:
    expected = {"confusion": Spec(torch.int64, (job.network.classes,) * 2)}
    question = Question(Order(assess=Assess(part=part)), weights, expected)
    return dict.fromkeys(map(node_name, range(job.experiment.node_count)), question)


def _exchange(part: Part) -> Exchange:
    return Exchange(
        send_before=map(node_name, part.send_before),
        receive=map(node_name, part.receive),
        weights=part.weights,
        send_after=map(node_name, part.send_after),
    )
