"""A node that first sends what the servers must refuse, prints their reasons, and then behaves."""

import os
import sys
from dataclasses import replace

import torch

from gradwire_client.client import Client
from gradwire_client.federation import SERVICE as AGGREGATOR
from gradwire_core.addresses import Address
from gradwire_core.node.invitation import Invitation
from gradwire_core.node.participation import participate
from gradwire_core.node.split import SERVICE as BACKEND
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.streams import LinkError
from gradwire_core.wire.tokens import Token
from gradwire_proto.training_pb2 import Activations, Receipt, Weights


def attempt(what, endpoint, message, tensors=None, server="aggregator"):
    service, method = (AGGREGATOR, "Upload") if isinstance(message, Weights) else (BACKEND, "Train")
    try:
        with endpoint.call(server, service, method) as call:
            call.send(message, tensors)
            call.receive(Receipt)
    except LinkError as error:
        print(f"{what}: {error}", flush=True)


class Careless(Client):
    def __init__(self, assignment, progress):
        super().__init__(assignment, progress)
        self.endpoint = assignment.endpoint

    def changed(self, **credentials):
        other = Endpoint(replace(self.endpoint._credentials, **credentials))
        other.addresses = dict(self.endpoint.addresses)
        return other

    def play(self, order, tally):
        if order.number == 1:
            own, header = self.endpoint, Weights(serial=1)
            zeros = {name: torch.zeros_like(tensor) for name, tensor in self.model().items()}
            huge = {"name": next(iter(zeros)), "dtype": "float32", "shape": [25 * 10**9]}
            batch = {"activations": torch.zeros(1, 50), "labels": torch.tensor([99])}
            misdirected = self.changed()
            misdirected.addresses["aggregator"] = own.addresses["backend"]
            attempt("borrowed name", self.changed(name="node-0"), header, zeros)
            attempt("no certificate", self.changed(certificate=b"", key=b""), header, zeros)
            attempt("wrong server", misdirected, header, zeros)
            attempt("wrong shape", own, header, {name: t[1:] for name, t in zeros.items()})
            attempt("100 GB", own, Weights(serial=1, tensors=[huge]))
            attempt("long frame", own, Weights(serial=1, chunk=bytes(3 << 20)))
            attempt("no such class", own, Activations(serial=1, rows=1), batch, "backend")
        super().play(order, tally)


participate(
    Invitation(Address.parse(sys.argv[1]), Token.parse(sys.argv[2]), "node-1"), lambda *_: Careless
)
os._exit(0)
