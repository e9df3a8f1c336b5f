"""The time that `plan` predicts on shaped links, beside what the rounds then take."""

import json
from typing import Any

import gradwire
from harness import scratch

EARLY = {"model.handoff": "auto"}
INT8 = {"compression": dict.fromkeys(["activations", "gradients", "weights"], "int8")}
FP16 = {"compression": dict.fromkeys(["activations", "gradients"], "fp16")}
SMALL = {"model.name": "beamforming-mlp", "data.rows": 1000, "train.batch_size": 32}
CASES = {
    "federated, 5g": ("federated", "5g", {"rounds": 6}),
    "federated, lte, one slow node": ("federated", "lte", {"network.nodes.0.uplink": "2Mbit"}),
    "gossip, lte": ("gossip", "lte", {}),
    "gossip, 5g, int8, a star": ("gossip", "5g", INT8 | {"topology.kind": "star", "rounds": 6}),
    "split, wifi": ("split", "wifi", {"data.rows": 600}),
    "split, lte, hand-off": ("split", "lte", EARLY),
    "splitfed, 5g": ("splitfed", "5g", {"data.rows": 2000}),
    "splitfed, 5g, 16 nodes": ("splitfed", "5g", {"nodes": 16, "data.rows": 2000}),
    "splitfed, 5g, hand-off": ("splitfed", "5g", EARLY | {"rounds": 6}),
    "splitfed, lte, hand-off, int8": ("splitfed", "lte", EARLY | INT8 | {"rounds": 6}),
    "splitfed, iot, the MLP, uneven": ("splitfed", "iot", SMALL | {"data.partition": "dirichlet"}),
    "splitfed, wifi, 14 nodes, fp16": ("splitfed", "wifi", FP16 | {"nodes": 14, "data.rows": 6000}),
    "federated, wifi, 12 nodes, topk": (
        "federated",
        "wifi",
        {"nodes": 12, "compression.weights": "topk", "aggregation.every": 2, "rounds": 6},
    ),
    "decentralized, wifi, 20 nodes, int8": (
        "decentralized-splitfed",
        "wifi",
        INT8 | {"nodes": 20, "data.rows": 16_000, "rounds": 2},
    ),
    "gossip, iot, a small model": ("gossip", "iot", {"model.name": "small-mlp", "nodes": 5}),
    "decentralized, iot, the MLP": ("decentralized-splitfed", "iot", SMALL),
    "decentralized, lte, sequential": (
        "decentralized-splitfed",
        "lte",
        EARLY | {"aggregation.mixing": "sequential", "topology.kind": "complete"},
    ),
}


def measure() -> dict[str, Any]:
    report = {}
    with scratch() as folder:
        for name, (framework, profile, own) in CASES.items():
            common = {"framework": framework, "network.profile": profile, "rounds": 3}
            run = gradwire.run(common, own, "evaluation.every=0", out=folder / name, quiet=True)
            placed = {
                "cut": run.summary["model"]["cut"],
                "handoff": run.summary["model"]["handoff"],
            }
            [planned] = gradwire.plan(common, own, model=placed, quiet=True).itertuples()
            measured = run.rounds.seconds.sum()
            report[name] = {
                "planned_s": planned.seconds,
                "measured_s": measured,
                "ratio": planned.seconds / measured,
                "bytes_are_exact": bool(planned.payload_bytes == run.summary["payload_bytes"]),
            }
    return report


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
