"""A participant's life: join, obey, report."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

import torch

from gradwire_core.data.dataset import Dataset
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import BACKEND, COORDINATOR
from gradwire_core.models.network import Network
from gradwire_core.node.role import Assignment, Role
from gradwire_core.tensors import Layout, Spec, layout_of
from gradwire_core.wire.credentials import Credentials
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.streams import Call
from gradwire_proto import control_pb2
from gradwire_proto.control_pb2 import Order, Report, Work

SERVICE = control_pb2.DESCRIPTOR.services_by_name["Coordinator"]

Casting = Callable[[str, Experiment], type[Role]]

log = logging.getLogger(__name__)


def participate(
    address: str, credentials: Credentials, cast: Casting, leave: Callable[[], None]
) -> None:
    """Serve one run. `leave` is called from another thread when the coordinator hangs up."""
    control = Endpoint(credentials)
    control.addresses[COORDINATOR] = address
    with control.call(COORDINATOR, SERVICE, "Join") as coordinator:
        coordinator.when_ended(leave)
        try:
            assignment = _join(coordinator, credentials)
            role = cast(assignment.name, assignment.experiment)(assignment)
            coordinator.send(Report(address=assignment.endpoint.address))
            _obey(coordinator, role, assignment.endpoint)
        except Exception as error:
            if coordinator.is_active():
                log.exception("giving up")
                coordinator.send(Report(failure=f"{type(error).__name__}: {error}"))


def _join(coordinator: Call, credentials: Credentials) -> Assignment:
    order, tensors = coordinator.receive(Order, _shard_layout)
    welcome, name = order.welcome, credentials.name
    experiment = Experiment.model_validate_json(welcome.experiment)
    log.info("joined a %s run as %s", experiment.framework, name)
    _make_repeatable(experiment.threads.backend if name == BACKEND else experiment.threads.nodes)
    network = Network.build(experiment, welcome.features, welcome.classes)
    rows = None
    if welcome.rows:
        rows = Dataset.open(Path(welcome.data_folder)), tensors["shard"].numpy()
    coordinator.send(Report())

    layers = network.held_by(name)
    _, initial = coordinator.receive(Order, lambda _: layout_of(layers.state_dict()))
    layers.load_state_dict(initial)
    return Assignment(name, experiment, network, Endpoint(credentials), rows)


def _obey(coordinator: Call, role: Role, endpoint: Endpoint) -> None:
    while True:
        order, _ = coordinator.receive(Order)
        match order.WhichOneof("kind"):
            case "roster":
                endpoint.addresses.update(order.roster.addresses)
                coordinator.send(Report())
            case "round":
                started = time.process_time()
                tally = role.play(order.round)
                cpu_seconds = time.process_time() - started
                log.info("round %d: %d rows", order.round.number, tally.rows)
                work = Work(rows=tally.rows, loss_sum=tally.loss_sum, cpu_seconds=cpu_seconds)
                coordinator.send(Report(work=work))
            case "inspect":
                model = role.model() if order.inspect.model else None
                coordinator.send(Report(links=endpoint.meter.read()), model)


def _shard_layout(order: Order) -> Layout:
    rows = order.welcome.rows
    return {"shard": Spec(torch.int64, (rows,))} if rows else {}


def _make_repeatable(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False
