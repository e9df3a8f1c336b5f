"""What the coordinator tells each participant."""

import json
from collections.abc import Collection, Iterable, Mapping
from functools import partial

import torch

from gradwire.control.conversation import Answer, Question
from gradwire.control.lobby import Applicant
from gradwire.jobs.job import Job, Sites
from gradwire.launch.launcher import Venue
from gradwire_core.addresses import Address
from gradwire_core.frameworks import SERVERS, node_index, node_name
from gradwire_core.learning.exchanges import Part
from gradwire_core.learning.loss import class_weights
from gradwire_core.learning.schedule import RoundPlan
from gradwire_core.node.life import state_layout
from gradwire_core.plugins import sha256_of
from gradwire_core.tensors import Layout, Spec, Tensors, as_tensor, layout_of, size_in_bytes
from gradwire_core.wire.frames import MalformedError
from gradwire_proto.control_pb2 import (
    Assess,
    Exchange,
    Inspect,
    Member,
    Order,
    Permit,
    Report,
    Restore,
    Roster,
    Round,
    Save,
    Start,
    Welcome,
)

Questions = dict[str, Question]

STATE_MODELS, HEADER_BYTES = 16, 1 << 16  # a generous bound on what a participant may save


def welcome(job: Job, participant: Applicant, permit: Permit) -> Question:
    order = Order(
        welcome=Welcome(
            name=participant.place,
            experiment=job.experiment.model_dump_json(),
            features=job.network.features,
            classes=job.network.classes,
            permit=permit,
            class_weights=class_weights(
                job.shared_class_counts, job.experiment.train.class_weights
            ),
            benign=job.benign,
            plugins={
                file.as_posix(): sha256_of(file) for file in job.experiment.plugin_files(True)
            },
        )
    )
    is_node = participant.place not in SERVERS
    return Question(order, _add_rows(order.welcome, job, participant) if is_node else None)


def _add_rows(welcome: Welcome, job: Job, node: Applicant) -> Tensors | None:
    if isinstance(job.rows, Sites):
        welcome.encoder = json.dumps(job.encoder)
        welcome.class_of.extend(job.rows.class_of[node.place])
        return None
    dataset, shard = job.rows.dataset, job.rows.shards[node_index(node.place)]
    welcome.rows = len(shard)
    if job.charges:
        welcome.noise_multiplier = job.charges[node_index(node.place)].noise_multiplier
    if node.hello.shares_disk:
        welcome.data_folder = str(dataset.folder.absolute())
        return {"shard": torch.tensor(shard)}
    features, labels = dataset.features[shard], dataset.labels[shard]
    return {"features": torch.from_numpy(features), "labels": torch.from_numpy(labels)}


def start(job: Job, name: str) -> Question:
    return Question(Order(start=Start()), job.network.held_by(name).state_dict())


def save(job: Job, names: Iterable[str]) -> Questions:
    """A server may keep something for each node."""
    model_bytes = size_in_bytes(layout_of(job.network.whole.state_dict()))
    most = STATE_MODELS * (model_bytes + HEADER_BYTES)

    def expect(copies: int, report: Report) -> Layout:
        if report.state_bytes > copies * most:
            raise MalformedError(f"no state takes {report.state_bytes} bytes")
        return state_layout(report.state_bytes)

    copies = dict.fromkeys(SERVERS, job.experiment.node_count)
    return {
        name: Question(Order(save=Save()), expect=partial(expect, copies.get(name, 1)))
        for name in names
    }


def restore(state: bytes) -> Question:
    return Question(Order(restore=Restore(state_bytes=len(state))), {"state": as_tensor(state)})


def roster(addresses: Mapping[str, str]) -> Question:
    return Question(Order(roster=Roster(addresses=addresses)))


def addresses(
    ready: Mapping[str, Answer], participants: Mapping[str, Applicant], venue: Venue
) -> dict[str, str]:
    """Of those that listen, as the others will dial them."""
    addresses = {}
    for name, (report, _) in ready.items():
        if report.address:
            host, port = Address.parse(report.address).or_at(participants[name].host)
            addresses[name] = str(Address("" if venue.one_host and name in SERVERS else host, port))
    return addresses


def play(job: Job, plan: RoundPlan, serial: int) -> Questions:
    """A node that is out gets no order."""
    members = [
        Member(node=node, rows=job.shard_rows[node], refresh=node in plan.refreshed)
        for node in plan.rotation
    ]
    rounds = {
        name: Round(number=plan.number, serial=serial, average=plan.averages, members=members)
        for name in job.experiment.parts.servers
    }
    for node in plan.active:
        rounds[node_name(node)] = Round(
            number=plan.number,
            serial=serial,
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

    def expect(name: str, _: Report) -> Layout:
        return layout_of(job.network.held_by(name).state_dict()) if name in holders else {}

    return {
        name: Question(
            Order(inspect=Inspect(model=name in holders, metrics=name in relayed)),
            expect=partial(expect, name),
        )
        for name in dict.fromkeys([*names, *holders, *relayed])
    }


def assess(job: Job, weights: Tensors, part: str) -> Questions:
    expected = {"confusion": Spec(torch.int64, (job.network.classes,) * 2)}
    question = Question(Order(assess=Assess(part=part)), weights, lambda _: expected)
    return dict.fromkeys(map(node_name, range(job.experiment.node_count)), question)


def _exchange(part: Part) -> Exchange:
    return Exchange(
        send_before=map(node_name, part.send_before),
        receive=map(node_name, part.receive),
        weights=part.weights,
        send_after=map(node_name, part.send_after),
    )
