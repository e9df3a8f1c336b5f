import ssl
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import grpc
import pytest

import gradwire
from gradwire.trust.keys import Keys
from gradwire_core.experiment import Experiment
from gradwire_core.models.network import Network
from gradwire_core.wire.tokens import Token
from hosts import private_host
from support import SMALL, command, read_until, words

HERE = Path(__file__).parent
PAIR = SMALL | {"nodes": 2, "framework": "splitfed", "model.name": "beamforming-mlp"}


def status_without_a_token(address):
    host, port = address.split(":")
    trust = grpc.ssl_channel_credentials(ssl.get_server_certificate((host, port)).encode())
    options = {
        "grpc.ssl_target_name_override": "coordinator.gradwire.invalid",
        "grpc.enable_http_proxy": 0,
    }
    with grpc.secure_channel(address, trust, list(options.items())) as channel:
        return channel.stream_stream("/gradwire.Coordinator/Join")(iter([])).code()


def test_whatever_is_refused_leaves_the_run_unharmed(serve, background, train, tmp_path):
    server, line = serve(PAIR)
    address, text = line[1], line[3]
    token = Token.parse(text)
    first = background(*line, "--name", "node-0")
    read_until(server, "node-0 at 127.0.0.1 joined")

    assert status_without_a_token(address) == grpc.StatusCode.UNAUTHENTICATED
    for options, reason in [
        ({"token": None}, "a token is needed"),
        ({"token": text[:-1]}, "not a join token"),
        ({"token": replace(token, secret="0" * 32).reveal()}, "not the run's token"),
        ({"token": Keys.new(tls=True).node_token.reveal()}, "not the coordinator that made"),
        ({"name": "node-0"}, "node-0 has already joined"),
        ({"name": "aggregator"}, "this token is not for aggregator"),
        ({"name": "a\nb"}, "a name is up to 63"),
        ({"data": HERE / "capture.py"}, "leave out --data"),
    ]:
        with pytest.raises(gradwire.InputError, match=reason):
            gradwire.join(address, **{"token": text} | options)
    careless = subprocess.check_output(
        [sys.executable, HERE / "careless_node.py", address, text], text=True
    )

    reasons = dict(line.split(": ", 1) for line in careless.splitlines())
    assert "the caller is not node-0" in reasons.pop("borrowed name")
    assert "differ from the model's" in reasons.pop("wrong shape")
    assert "25000000000" in reasons.pop("100 GB")
    assert "names no class" in reasons.pop("no such class")
    assert reasons.keys() == {"no certificate", "wrong server", "long frame"}
    assert (server.wait(60), first.wait(60)) == (0, 0)
    served = gradwire.Run(tmp_path / "served")
    assert served.summary["model_sha256"] == train(PAIR).summary["model_sha256"]
    written = [path.read_bytes() for path in served.folder.rglob("*.*")]
    assert not any(token.secret.encode() in content for content in written)
    assert token.secret not in first.stderr.read()


def test_a_capture_shows_tensors_on_loopback_but_not_under_tls(background, tmp_path):
    settings = words(PAIR | {"nodes": 1, "framework": "federated"})
    experiment = Experiment(model={"name": "beamforming-mlp"})
    needle = Network.build(experiment, 18, 6).whole.dense1[0].weight.detach().numpy().tobytes()[:64]

    def captured(action):
        with private_host() as host:
            tap = [*host.prefix, sys.executable, HERE / "capture.py", tmp_path / "packets"]
            with subprocess.Popen(tap, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                assert action(host).returncode == 0
        return (tmp_path / "packets").read_bytes()

    def over_tls(host):
        token = gradwire.keys(tmp_path / "keys")
        background("join", "127.0.0.1:7070", "--token-file", token, host=host)
        return command(
            "serve", *settings, "--keys", tmp_path / "keys", "--out", tmp_path / "tls", host=host
        )

    plain = captured(lambda host: command("run", *settings, "--out", tmp_path / "plain", host=host))
    secured = captured(over_tls)
    assert needle in plain
    assert b"dense1" in plain
    assert len(secured) > gradwire.Run(tmp_path / "tls").summary["payload_bytes"]
    assert needle not in secured
    assert b"dense1" not in secured


def test_kept_keys_are_private_and_stay_the_same(tmp_path):
    token = gradwire.keys(tmp_path / "keys")
    before = token.read_text()
    assert gradwire.keys(tmp_path / "keys").read_text() == before
    files = [path for path in (tmp_path / "keys").rglob("*") if path.is_file()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [0o600] * 3
