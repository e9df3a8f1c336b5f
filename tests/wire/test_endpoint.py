import socket

import grpc
import pytest
import torch

from gradwire_core import linux
from gradwire_core.addresses import Address
from gradwire_core.tensors import layout_of
from gradwire_core.wire.credentials import Credentials
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.frames import pack
from gradwire_core.wire.meter import Meter
from gradwire_core.wire.streams import LinkError
from gradwire_peer.neighbourhood import SERVICE
from gradwire_proto.training_pb2 import Receipt, Weights

MODEL = {"w": torch.arange(3_000_000.0)}  # three times gRPC's usual limit on a message


@pytest.fixture
def server():
    def pushed(call):
        endpoint.pushes.append(call.receive(Weights, lambda _: layout_of(MODEL))[1])
        yield from pack(Receipt())

    endpoint = Endpoint(Credentials("node-0", "secret"))
    endpoint.pushes = []
    endpoint.listen(SERVICE, {"Push": pushed}, ["node-1"])
    yield endpoint
    endpoint.close()


def push(server, name="node-1", secret="secret", model=MODEL):
    client = Endpoint(Credentials(name, secret))
    client.addresses["node-0"] = server.address
    try:
        with client.call("node-0", SERVICE, "Push") as call:
            call.send(Weights(), model)
            call.receive(Receipt)
    finally:
        client.close()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"secret": "guess"}, "not the run's secret"),
        ({"name": "node-9"}, "no caller of that name"),
        ({"model": {"w": torch.zeros(3)}}, "differ from the model's"),
    ],
)
def test_a_bad_call_is_refused_and_the_next_is_served(server, change, reason):
    with pytest.raises(LinkError, match=reason):
        push(server, **change)
    assert server.pushes == []
    push(server)
    torch.testing.assert_close(server.pushes, [MODEL])


def test_a_call_with_no_secret_is_refused(server):
    with grpc.insecure_channel(str(server.address), [("grpc.enable_http_proxy", 0)]) as channel:
        assert (
            channel.stream_stream("/gradwire.Peer/Push")(iter([])).code().name == "UNAUTHENTICATED"
        )


def test_a_proxy_variable_is_ignored(server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "")
        push(server)
    assert len(server.pushes) == 1


@pytest.mark.skipif(not linux.AVAILABLE, reason="only Linux counts socket bytes")
def test_totals_only_grow_across_reconnections(server):
    for pushes in (1, 2, 3):
        push(server)
        [link] = server.meter.read()
        assert link.payload_received == pushes * 12_000_000
        assert link.payload_received < link.socket_received < 1.001 * link.payload_received


@pytest.mark.skipif(not linux.AVAILABLE, reason="only Linux counts socket bytes")
def test_the_meter_counts_what_a_plain_socket_carried():
    meter = Meter()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near = socket.create_connection(listener.getsockname())
        far, _ = listener.accept()
        meter.watch("far", Address(*listener.getsockname()))
    with near, far:
        near.sendall(bytes(1234))
        far.recv(1234, socket.MSG_WAITALL)
        far.sendall(bytes(777))
        near.recv(777, socket.MSG_WAITALL)
        assert near.getblocking()
    meter.close()
    [link] = meter.read()
    fin = 1
    assert (link.other, link.socket_sent, link.socket_received) == ("far", 1234, 777 + fin)
