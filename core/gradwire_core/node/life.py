"""One call to the coordinator: join, obey, report. Whoever is cut off begins a new life."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib.metadata import version
from queue import SimpleQueue

import safetensors.torch
import torch
from grpc import StatusCode

from gradwire_core import linux, stateful
from gradwire_core.addresses import Address
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import BACKEND, COORDINATOR
from gradwire_core.learning.scoring import Scorer
from gradwire_core.node.invitation import Invitation
from gradwire_core.node.joining import take_assignment
from gradwire_core.node.metrics import Exporter
from gradwire_core.node.role import Role
from gradwire_core.node.shift import Shift
from gradwire_core.plugins import PluginError, sha256_of
from gradwire_core.tensors import Layout, Spec, Tensors, as_tensor, bytes_of, layout_of
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.streams import LinkError
from gradwire_proto import control_pb2
from gradwire_proto.control_pb2 import Hello, Order, Report

SERVICE = control_pb2.DESCRIPTOR.services_by_name["Coordinator"]
VERSION = version("gradwire")

Casting = Callable[[str, Experiment], type[Role]]

log = logging.getLogger(__name__)


def state_layout(size: int) -> Layout:
    return {"state": Spec(torch.uint8, (size,))}


class Life:
    def __init__(
        self,
        invitation: Invitation,
        cast: Casting,
        exporter: Exporter,
        control: Endpoint,
        former_place: str,
    ) -> None:
        self.failure: Exception | None = None
        self.place = ""
        self._invitation, self._cast = invitation, cast
        self._exporter, self._control = exporter, control
        self._hello = Hello(
            version=VERSION,
            name=invitation.name,
            has_data=bool(invitation.data),
            allows_activations=invitation.allow_activations,
            shares_disk=invitation.shares_disk,
            metrics_port=exporter.port,
            is_linux=linux.AVAILABLE,
            is_supervised=invitation.is_supervised,
            stays=invitation.stays,
            place=former_place,
            plugins=map(sha256_of, invitation.plugins),
        )
        self._orders: SimpleQueue[tuple[Order, Tensors] | None] = SimpleQueue()
        self._worker = threading.Thread(target=self._work, daemon=True)

    def live(self) -> tuple[StatusCode, str]:
        """Returns how the call ended."""
        with self._control.call(COORDINATOR, SERVICE, "Join") as self._coordinator:
            self._worker.start()
            return self._coordinator.ending()

    def clear_away(self) -> None:
        """Wait for the step in progress, and free the ports and threads."""
        self._worker.join()
        self._control.close()

    def _work(self) -> None:
        try:
            with ExitStack() as resources:
                self._begin(resources)
                for order, tensors in iter(self._orders.get, None):
                    self._coordinator.send(*self._obey(order, tensors))
                    del order, tensors
        except Exception as error:
            if not self._coordinator.is_active():
                return
            self.failure = error
            self._coordinator.send(self._confession(error))

    def _confession(self, error: Exception) -> Report:
        plugins = self._assignment.experiment.plugins().values() if self.place else []
        error = next((one.fault(error) for one in plugins if one.line_in(error)), error)
        if isinstance(error, InputError) and not isinstance(error, PluginError):
            # It may quote the operator's file, so it stays here.
            return Report(failure="its operator has been told of a bad input")
        log.exception("giving up")
        if isinstance(error, PluginError):
            return Report(failure=str(error), in_plugin=True)
        return Report(failure=f"{type(error).__name__}: {error}")

    def _begin(self, resources: ExitStack) -> None:
        self._coordinator.send(Report(hello=self._hello))
        assignment = take_assignment(self._coordinator, self._invitation, self._exporter)
        resources.callback(assignment.endpoint.close)
        self._assignment, self.place = assignment, assignment.name
        self._shift = Shift(assignment, self._control, self._coordinator)
        # Before the role moves the layers to its device.
        self._flops_per_row = assignment.network.flops()[assignment.name == BACKEND]
        self._role = self._cast(assignment.name, assignment.experiment)(assignment, self._shift)
        threading.Thread(target=self._listen, daemon=True).start()
        self._coordinator.send(Report(address=self._public(assignment.endpoint.address)))

    def _listen(self) -> None:
        """Notices must get through while the worker is busy, or waiting for someone lost."""
        try:
            with suppress(LinkError):
                while True:
                    self._sort(*self._coordinator.receive(Order, self._expected))
        finally:
            self._coordinator.cancel()
            self._assignment.endpoint.give_up()
            self._orders.put(None)

    def _sort(self, order: Order, tensors: Tensors) -> None:
        if order.HasField("notice"):
            self._shift.heed(order.notice)
            return
        if order.HasField("round"):
            self._assignment.endpoint.inbox.begin(order.round.serial)
        self._orders.put((order, tensors))

    def _obey(self, order: Order, tensors: Tensors) -> tuple[Report, Tensors | None]:
        endpoint, metrics = self._assignment.endpoint, self._exporter.metrics
        match order.WhichOneof("kind"):
            case "roster":
                for name, text in order.roster.addresses.items():
                    host = self._invitation.coordinator.host
                    endpoint.addresses[name] = Address.parse(text).or_at(host)
                return Report(), None
            case "round":
                started = time.perf_counter()
                tally, work = self._shift.play(self._role, order.round)
                seconds = time.perf_counter() - started
                metrics.round_ended(order.round.number, tally, self._flops_per_row, seconds)
                return Report(work=work), None
            case "inspect":
                page = metrics.text() if order.inspect.metrics else b""
                model = self._role.model() if order.inspect.model else None
                return Report(links=endpoint.meter.read_new(), metrics=page), model
            case "assess":
                score = self._scorer.score(tensors, self._assignment.parts[order.assess.part])
                return Report(loss_sum=score.loss_sum), {"confusion": torch.tensor(score.confusion)}
            case "save":
                state = stateful.state_of(self._role)
                file = safetensors.torch.save(state) if state else b""
                return Report(state_bytes=len(file)), {"state": as_tensor(file)}
            case "restore":
                file = bytes(bytes_of(tensors["state"]))
                stateful.restore(self._role, safetensors.torch.load(file))
                return Report(), None
            case kind:
                raise RunError(f"a {kind} order came out of turn")

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._assignment.network, self._assignment.experiment)

    def _expected(self, order: Order) -> Layout:
        if order.HasField("restore"):
            return state_layout(order.restore.state_bytes)
        whole = self._assignment.network.whole
        return layout_of(whole.state_dict()) if order.HasField("assess") else {}

    def _public(self, bound: Address | None) -> str:
        """With no host, the coordinator fills in the one that this participant dialled from."""
        if not bound:
            return ""
        host = self._invitation.advertise or ("" if bound.is_wildcard else bound.host)
        return str(Address(host, bound.port))
