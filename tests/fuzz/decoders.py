"""Feeds damaged input to our decoders: `python decoders.py KIND CASES`, in an empty folder.

Each must answer or refuse. Anything else is printed, with the seed that repeats it. It is a process
of its own, because it caps its memory, and because a compiled loop that overran would end it.
"""

import gzip
import json
import random
import resource
import signal
import sys
import traceback
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import torch
from mutation import damaged

import gradwire
from gradwire.campaigns.design import Design
from gradwire.campaigns.grid import expand
from gradwire.results.checkpoints import Commit
from gradwire.settings.layers import Layers
from gradwire_core import catalog
from gradwire_core.addresses import Address
from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.tensors import layout_of
from gradwire_core.wire.codecs.coder import Coder
from gradwire_core.wire.frames import MalformedError, pack, unpack
from gradwire_core.wire.tokens import Token
from gradwire_proto.training_pb2 import Weights

CPU_SECONDS, EXTRA_BYTES = 10, 2 << 30  # for one case, which is a few kilobytes
BETWEEN_FRAMES = b"<frame>"

EXPERIMENT = """framework: splitfed
nodes: 4
data: {label: kind, families: {DoS: [Hulk, Slow*]}, path: ~/flows.csv, drop: [a, b]}
topology: {kind: edges, edges: [[0, 1], [1, 2], [2, 3]]}
network: {uplink: 20Mbit, latency: 10ms, nodes: {node-1: {profile: iot}}}
faults: [{who: node-2, round: 3, mode: hang, seconds: 2min}]
limits: {cpus: [1, 1, 1, 0.5], memory: 1GiB}
per_framework: {federated: {train: {local_epochs: 10}}}
"""
CAMPAIGN = """title: Fleets
base: edge
settings: {rounds: 5}
grid:
  framework: [federated, gossip]
  fleet: {small: {nodes: 4}, large: {nodes: 8}}
exclude: [{fleet: small, framework: gossip}]
published: [{source: A paper, where: {fleet: large}, accuracy: {gossip: ">0.9"}}]
seeds: 2
"""


def messages():
    model = {"w": torch.randn(3, 50, 4).relu().transpose(1, 2), "b": torch.randn(3)}
    layout = layout_of(model)

    def decode(coder, content):
        first, *rest = content.split(BETWEEN_FRAMES)
        _, parts = unpack(first, iter(rest), Weights, lambda header: coder.allow(header, layout))
        assert layout_of(coder.decode(parts, layout)) == layout

    for name in catalog.CODECS:
        coder = Coder.of_model(name, CompressionSettings(), layout)
        frames = pack(Weights(serial=3), coder.encode(model), chunk_bytes=256)
        yield name, BETWEEN_FRAMES.join(frames), partial(decode, coder)


def tables():
    rows = [
        {"when": f"{1 + n % 28}/02/2024 10:{n:02}", "size": n * 37 % 11 / 4}
        | {"proto": ["tcp", "udp"][n % 3 > 0], "label": ["Benign", "Scan"][n % 2]}
        for n in range(40)
    ]
    frame = pd.DataFrame(rows)
    as_zeek = "#separator \\x09\n#fields\t" + frame.to_csv(sep="\t", index=False)
    files = {
        "flows.csv": frame.to_csv(index=False).encode(),
        "flows.txt": b"A title\n" + frame.to_csv(sep=";", decimal=",", quoting=1).encode(),
        "flows.jsonl": frame.to_json(orient="records", lines=True).encode(),
        "conn.log": as_zeek.encode(),
        "flows.parquet": frame.to_parquet(),
        "flows.csv.gz": gzip.compress(frame.to_csv(index=False).encode(), mtime=0),
    }
    for name, content in files.items():
        yield _file(name, content, partial(gradwire.inspect, name))
        yield _file(name, content, partial(gradwire.inspect, name, "data.time_column=when"))


def settings():
    def as_text(decode):
        return lambda content: decode(content.decode(errors="surrogateescape"))

    def experiment(*arguments):
        return Layers.parse(arguments).experiment()

    yield _file("run.yaml", EXPERIMENT.encode(), partial(experiment, "run.yaml"))
    yield _file("grid.yaml", CAMPAIGN.encode(), lambda: expand(Design.parse("grid.yaml", [])))
    yield "override", b"faults=[{who: 1, round: 2}]", as_text(partial(experiment, "nodes=2"))
    yield "axis", b"grid.nodes=4,8", as_text(lambda axis: expand(Design.parse({}, [axis])))
    yield "token", Token("a" * 32, "b" * 32).reveal().encode(), as_text(Token.parse)
    yield "address", b"[::1]:7070", as_text(Address.parse)


def folders():
    run = gradwire.run(
        *("framework=splitfed", "model.name=small-mlp", "data.rows=200", "nodes=2", "rounds=2"),
        *("faults=[{who: node-1, round: 1}]", "checkpoints.every=1"),
        out="run",
        quiet=True,
    ).folder
    encoder = json.loads((run / "encoder.json").read_text())
    rows = pd.DataFrame(1, [0], encoder["numbers"]["columns"])
    report = partial(gradwire.report, run, files=False)
    predict = partial(gradwire.predict, run, rows.assign(protocol="tcp"), quiet=True)
    readers = {
        report: ["summary.json", "experiment.yaml", "rounds.csv", "traffic.csv", "events.csv"],
        predict: ["summary.json", "encoder.json", "model.safetensors"],
        partial(Commit.of_run, run): ["checkpoint/commit.json"],
    }
    for read, names in readers.items():
        yield from (_file(run / name, (run / name).read_bytes(), read) for name in names)


def _file(path, intact, read):
    def decode(content):
        Path(path).write_bytes(content)
        try:
            read()
        finally:
            Path(path).write_bytes(intact)

    return Path(path).name, intact, decode


class OutOfTime(BaseException):
    """Not an Exception, which a decoder might turn into a refusal."""


def _out_of_time(*_):
    raise OutOfTime


def fuzz(name, intact, decode, cases):
    """Returns how many were refused."""
    refused = 0
    for seed in range(cases):
        content = damaged(intact, random.Random(f"{name} {seed}"))
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            decode(content)
        except (gradwire.InputError, MalformedError):
            refused += 1
        except (Exception, OutOfTime) as error:
            *_, place = traceback.extract_tb(error.__traceback__)
            print(f"{name}, seed {seed}: {error!r:.200} at {place.filename}:{place.lineno}")
    signal.setitimer(signal.ITIMER_PROF, 0)
    return refused


KINDS = {kind.__name__: kind for kind in (messages, tables, settings, folders)}

if __name__ == "__main__":
    torch.manual_seed(0)
    targets = list(KINDS[sys.argv[1]]())
    for _, intact, decode in targets:
        decode(intact)
    most = psutil.Process().memory_info().data + EXTRA_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    signal.signal(signal.SIGPROF, _out_of_time)
    for name, intact, decode in targets:
        if not fuzz(name, intact, decode, int(sys.argv[2])):
            print(f"{name}: nothing was refused")
