"""A tensor there and back between two processes, through gradwire's wire or bare gRPC.

round_trip.py gradwire|bare ELEMENTS

The bare echo sends ready-made bytes in 1 MiB messages, with no protobuf and no tensor.
"""

import json
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection

import torch

from bare_grpc import milliseconds, server_process, stream_to
from gradwire_core import linux
from gradwire_core.node.split import SERVICE
from gradwire_core.tensors import layout_of
from gradwire_core.wire.credentials import Credentials
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.frames import CHUNK_BYTES, pack
from gradwire_core.wire.streams import Served
from gradwire_proto.training_pb2 import Activations, Gradients

TENSORS = {"activations": torch.rand(int(sys.argv[2]))}
LAYOUT = layout_of(TENSORS)
CONTENT = TENSORS["activations"].numpy().tobytes()
CHUNKS = [CONTENT[start : start + CHUNK_BYTES] for start in range(0, len(CONTENT), CHUNK_BYTES)]


def serve_tensors(parent: Connection) -> None:
    def echo(call: Served) -> Iterator[bytes]:
        while True:
            yield from pack(Gradients(), call.receive(Activations, lambda _: LAYOUT)[1])

    linux.keep_freed_memory()
    endpoint = Endpoint(Credentials("backend", "secret"))
    endpoint.listen(SERVICE, {"Train": echo}, ["node-0"])
    parent.send(endpoint.address)
    parent.recv()


def echo_bytes(frames: Iterator[bytes], _: object) -> Iterator[bytes]:
    for whole in zip(*[frames] * len(CHUNKS), strict=False):
        yield from whole


def through_gradwire() -> float:
    def round_trip() -> None:
        call.send(Activations(), TENSORS)
        call.receive(Gradients, lambda _: LAYOUT)

    endpoint = Endpoint(Credentials("node-0", "secret"))
    with server_process(serve_tensors) as address:
        endpoint.addresses["backend"] = address
        with endpoint.call("backend", SERVICE, "Train") as call:
            return milliseconds(round_trip)


def through_bare_grpc() -> float:
    def round_trip() -> None:
        for chunk in CHUNKS:
            send(chunk)
        assert sum(map(len, [next(answers) for _ in CHUNKS])) == len(CONTENT)

    with stream_to(echo_bytes) as (send, answers):
        return milliseconds(round_trip)


if __name__ == "__main__":
    linux.keep_freed_memory()
    through = through_gradwire if sys.argv[1] == "gradwire" else through_bare_grpc
    print(json.dumps({"ms": through()}))
