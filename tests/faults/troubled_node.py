"""node-1 of a served run, with the trouble that its first argument names, in round 2."""

import ctypes
import os
import sys

import torch

from gradwire.launch.participant import NODES
from gradwire_client.federation import SERVICE
from gradwire_core.addresses import Address
from gradwire_core.node.invitation import Invitation
from gradwire_core.node.participation import participate
from gradwire_core.wire.tokens import Token
from gradwire_proto.training_pb2 import Receipt, Weights

trouble, address, token = sys.argv[1:]


def cut_once(role, order):
    def cut():
        role.endpoint.line.halfway = None
        role.endpoint.meter.cut()

    role.endpoint.line.halfway = cut


def send_stale(role, order):
    huge = {name: torch.full_like(tensor, 1e6) for name, tensor in role.model().items()}
    with role.endpoint.call("aggregator", SERVICE, "Upload") as call:
        call.send(Weights(serial=order.serial - 1), huge)
        call.receive(Receipt)


def turn_nan(role, order):
    role._learner.optimizer.step = lambda: next(iter(role.model().values())).fill_(torch.nan)


def hog(role, order):
    ctypes.PyDLL(None).sleep(6)  # it keeps the interpreter's lock all the while


def crash(role, order):
    raise MemoryError("out of luck")


def cast(name, experiment):
    class Troubled(NODES[experiment.parts.agreement]):
        def __init__(self, assignment, progress):
            super().__init__(assignment, progress)
            self.endpoint = assignment.endpoint

        def play(self, order, tally):
            if order.number == 2:
                globals()[trouble](self, order)
            super().play(order, tally)

    return Troubled


try:
    participate(Invitation(Address.parse(address), Token.parse(token), "node-1"), cast)
finally:
    os._exit(0)
