"""A participant's life: join, obey, report."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version

import torch
from grpc import StatusCode

from gradwire_core.addresses import Address
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import BACKEND, COORDINATOR
from gradwire_core.learning.scoring import Scorer
from gradwire_core.node.dialling import control_plane
from gradwire_core.node.invitation import Invitation
from gradwire_core.node.joining import take_assignment
from gradwire_core.node.metrics import Metrics
from gradwire_core.node.role import Role
from gradwire_core.tensors import Layout, Tensors, layout_of
from gradwire_core.wire.streams import Call
from gradwire_proto import control_pb2
from gradwire_proto.control_pb2 import Hello, Order, Report, Round, Work

SERVICE = control_pb2.DESCRIPTOR.services_by_name["Coordinator"]
VERSION = version("gradwire")

Casting = Callable[[str, Experiment], type[Role]]

log = logging.getLogger(__name__)


def participate(invitation: Invitation, cast: Casting) -> None:
    """Serve one run. Returns or raises as soon as it ends, even in the middle of a step."""
    life = _Life(invitation, cast)
    control = control_plane(invitation)
    coordinator = control.call(COORDINATOR, SERVICE, "Join")
    threading.Thread(target=life.live, args=[coordinator], daemon=True).start()
    code, details = coordinator.ending()
    if isinstance(life.failure, InputError):
        raise life.failure
    if life.failure:
        raise RunError(str(life.failure))
    if code in (StatusCode.UNAUTHENTICATED, StatusCode.PERMISSION_DENIED):
        raise InputError(f"the coordinator refused this participant: {details}")
    if code is not StatusCode.OK:
        raise RunError(
            details if code is StatusCode.ABORTED else f"lost the coordinator: {details}"
        )
    log.info("the run completed" if life.took_part else f"this run needs no {invitation.name}")


class _Life:
    def __init__(self, invitation: Invitation, cast: Casting) -> None:
        self.failure: Exception | None = None
        self.took_part = False
        self._invitation, self._cast = invitation, cast
        self._metrics = Metrics()
        self._hello = Hello(
            version=VERSION,
            name=invitation.name,
            has_data=bool(invitation.data),
            allows_activations=invitation.allow_activations,
            shares_disk=invitation.shares_disk,
            metrics_port=self._metrics.serve(invitation.metrics) if invitation.metrics else 0,
        )

    def live(self, coordinator: Call) -> None:
        try:
            coordinator.send(Report(hello=self._hello))
            self._assignment = assignment = take_assignment(coordinator, self._invitation)
            self.took_part = True
            flops = assignment.network.flops()[assignment.name == BACKEND]
            self._metrics.follow(assignment.name, assignment.endpoint.meter, flops)
            self._role = self._cast(assignment.name, assignment.experiment)(assignment)
            coordinator.send(Report(address=self._public(assignment.endpoint.address)))
            while True:
                coordinator.send(*self._obey(*coordinator.receive(Order, self._expected)))
        except Exception as error:
            if not coordinator.is_active():
                return
            self.failure = error
            if isinstance(error, InputError):  # it may quote the operator's file, so it stays here
                coordinator.send(Report(failure="its operator has been told of a bad input"))
            else:
                log.exception("giving up")
                coordinator.send(Report(failure=f"{type(error).__name__}: {error}"))

    def _obey(self, order: Order, tensors: Tensors) -> tuple[Report, Tensors | None]:
        endpoint = self._assignment.endpoint
        match order.WhichOneof("kind"):
            case "roster":
                for name, text in order.roster.addresses.items():
                    host = self._invitation.coordinator.host
                    endpoint.addresses[name] = Address.parse(text).or_at(host)
                return Report(), None
            case "round":
                return Report(work=self._play(order.round)), None
            case "inspect":
                metrics = self._metrics.text() if order.inspect.metrics else b""
                model = self._role.model() if order.inspect.model else None
                return Report(links=endpoint.meter.read(), metrics=metrics), model
            case "assess":
                score = self._scorer.score(tensors, self._assignment.parts[order.assess.part])
                return Report(loss_sum=score.loss_sum), {"confusion": torch.tensor(score.confusion)}
            case kind:
                raise RunError(f"a {kind} order came out of turn")

    def _play(self, order: Round) -> Work:
        started, cpu_before = time.perf_counter(), time.process_time()
        tally = self._role.play(order)
        cpu_seconds = time.process_time() - cpu_before
        self._metrics.round_ended(order.number, tally, time.perf_counter() - started)
        log.info("round %d: %d rows", order.number, tally.rows)
        return Work(rows=tally.rows, loss_sum=tally.loss_sum, cpu_seconds=cpu_seconds)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._assignment.network, self._assignment.experiment)

    def _expected(self, order: Order) -> Layout:
        whole = self._assignment.network.whole
        return layout_of(whole.state_dict()) if order.HasField("assess") else {}

    def _public(self, bound: Address | None) -> str:
        """With no host, the coordinator fills in the one that this participant dialled from."""
        if not bound:
            return ""
        host = self._invitation.advertise or ("" if bound.is_wildcard else bound.host)
        return str(Address(host, bound.port))
