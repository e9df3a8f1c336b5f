"""From hello to an assignment: a name, the experiment, rows and the initial weights."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from gradwire_core.addresses import ANY_LOOPBACK_PORT, EVERYWHERE, Address
from gradwire_core.data.dataset import Dataset, Part
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import BACKEND
from gradwire_core.learning.learner import check_device
from gradwire_core.learning.loss import weighted_loss
from gradwire_core.models.network import Network
from gradwire_core.node.invitation import Invitation
from gradwire_core.node.metrics import Exporter
from gradwire_core.node.role import Assignment
from gradwire_core.plugins import sha256_of
from gradwire_core.schema.network import NetworkSettings
from gradwire_core.tensors import Layout, Spec, Tensors, layout_of
from gradwire_core.wire.credentials import Credentials
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.shaping import Shaper
from gradwire_core.wire.streams import Call, Line
from gradwire_proto.control_pb2 import Order, Report, Welcome

if TYPE_CHECKING:
    from gradwire_core.data.site import Site

ACTIVATIONS_DISCLOSE = (
    "this framework sends activations and labels, from which the back end can rebuild your rows. "
    "Pass --allow-activations to accept that"
)

log = logging.getLogger(__name__)


def take_assignment(coordinator: Call, invitation: Invitation, exporter: Exporter) -> Assignment:
    site = _survey(coordinator, invitation.data) if invitation.data else None
    order, tensors = coordinator.receive(Order, _shard_layout)
    welcome, permit = order.welcome, order.welcome.permit
    name, experiment = welcome.name, _with_own_plugins(welcome, invitation)
    # The coordinator refuses this too, but the rows are the operator's to protect.
    if site and experiment.parts.is_split and not invitation.allow_activations:
        raise InputError(ACTIVATIONS_DISCLOSE)
    log.info("joined a %s run as %s", experiment.framework, name)
    check_device(experiment, name)
    _make_repeatable(experiment.threads.backend if name == BACKEND else experiment.threads.nodes)
    network = Network.build(experiment, welcome.features, welcome.classes)
    if site:
        parts = site.encode(welcome.encoder, welcome.class_of)
    else:
        parts = {"train": _shard(welcome, tensors, invitation)} if welcome.rows else {}
    coordinator.send(Report())

    layers = network.held_by(name)
    _, initial = coordinator.receive(Order, lambda _: layout_of(layers.state_dict()))
    layers.load_state_dict(initial)
    credentials = Credentials(name, permit.secret, permit.authority, permit.certificate, permit.key)
    nearby = ANY_LOOPBACK_PORT if invitation.coordinator.is_loopback else Address(EVERYWHERE, 0)
    shaper = Shaper(experiment, name) if experiment.network != NetworkSettings() else None
    line = Line(exporter.follow(name, run=permit.secret), shaper)
    endpoint = Endpoint(credentials, invitation.listen or nearby, experiment.liveness.timeout, line)
    loss = weighted_loss(welcome.class_weights)
    benign = welcome.benign if welcome.HasField("benign") else None
    return Assignment(
        name, experiment, network, endpoint, parts, loss, benign, welcome.noise_multiplier
    )


def _with_own_plugins(welcome: Welcome, invitation: Invitation) -> Experiment:
    """The coordinator's paths are never opened: only a file that the operator allowed is run."""
    experiment = Experiment.model_validate_json(welcome.experiment)
    allowed, copies = {sha256_of(file): file for file in invitation.plugins}, {}
    for file in experiment.plugin_files(of_participants=True):
        if not (copy := allowed.get(welcome.plugins.get(file.as_posix(), ""))):
            raise InputError(plugin_needed(file))
        copies[file] = copy
    return experiment.with_plugins_at(copies)


def plugin_needed(file: Path) -> str:
    return f"this run uses the plug-in {file.name}: pass --allow-plugin with an identical copy"


def _survey(coordinator: Call, path: Path) -> "Site":
    from gradwire_core.data.site import Site  # only a node with a file pays for pyarrow

    order, _ = coordinator.receive(Order)
    experiment = Experiment.model_validate_json(order.survey.experiment)
    if why := experiment.needs_dealt_rows:
        raise InputError(f"{why}: leave out --data")
    site = Site(path, experiment.data, experiment.seed)
    log.info("read %s; sending its summary: %s", path, site.survey.outline())
    coordinator.send(Report(survey=site.survey.model_dump_json()))
    return site


def _shard_layout(order: Order) -> Layout:
    rows = order.welcome.rows
    if order.welcome.data_folder:
        return {"shard": Spec(torch.int64, (rows,))}
    features = Spec(torch.float32, (rows, order.welcome.features))
    return {"features": features, "labels": Spec(torch.int64, (rows,))} if rows else {}


def _shard(welcome: Welcome, tensors: Tensors, invitation: Invitation) -> Part:
    if invitation.shares_disk:
        return Dataset.open(welcome.data_folder).part(tensors["shard"].numpy())
    return Part(tensors["features"].numpy(), tensors["labels"].numpy(), np.arange(welcome.rows))


def _make_repeatable(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False
