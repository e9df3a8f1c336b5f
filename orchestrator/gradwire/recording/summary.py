"""The contents of summary.json."""

import hashlib
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import numpy as np

from gradwire.evaluation import BySite, Snapshot, pooled
from gradwire.jobs.job import Job, Sites
from gradwire.recording import traffic
from gradwire.recording.observing import disclosure_of
from gradwire.results.tables import Row, total
from gradwire_core.data.dataset import Integers
from gradwire_core.frameworks import node_name
from gradwire_core.learning.conduct import adversaries_of
from gradwire_core.learning.learner import executable, torch_threads
from gradwire_core.learning.metrics import Score, mean_figures
from gradwire_core.privacy.disclosure import Disclosure
from gradwire_core.tensors import bytes_of, size_in_bytes

SCORES = (
    *("loss", "accuracy", "macro_precision", "macro_recall", "macro_f1"),
    *("detection_rate", "false_alarm_rate"),
)
COSTS = (
    "rows_processed",
    *traffic.COUNTS,
    *("node_flops", "backend_flops", "node_cpu_seconds", "backend_cpu_seconds"),
)
TIMES = ("compute_seconds", "transfer_seconds", "wait_seconds")
LIBRARIES = ("gradwire", "torch", "numba", "numpy", "grpcio", "protobuf")


def of_training(job: Job, rounds: list[Row]) -> dict[str, Any]:
    experiment = job.experiment
    scored = [row for row in rounds if row["accuracy"] is not None]
    best = max(scored, key=lambda row: row["accuracy"], default=None)
    on_target = (row["round"] for row in scored if row["accuracy"] >= experiment.evaluation.target)
    reached = next(on_target, None)
    return {
        "framework": experiment.framework,
        "nodes": experiment.node_count,
        "seed": experiment.seed,
        "rounds": len(rounds),
        "rounds_to_target": reached,
        "seconds_to_target": reached and total(rounds[:reached], "seconds"),
        "best_validation": best and {name: best[name] for name in ("round", *SCORES)},
        **{column: total(rounds, column) for column in (*COSTS, *TIMES)},
        "flops_per_node": total(rounds, "node_flops") / experiment.node_count,
        "expected_payload_bytes": job.expected_payload,
    }


def of_test(job: Job, kept: Snapshot | None, by_site: list[BySite]) -> dict[str, Any]:
    """Means over the final models. A run that did not complete never touches the test rows."""
    if not (kept and by_site):
        details = ("commonest_class", "per_class", "confusion", "per_model", "per_site")
        return dict.fromkeys([*SCORES, "attacks_through", *details])
    scores = [pooled(one) for one in by_site]
    each = [score.per_class() for score in scores]
    means = {name: np.mean([one[name] for one in each], axis=0) for name in each[0]}
    per_site = {
        site: {"rows": int(score.confusion.sum())}
        | mean_figures([one[site] for one in by_site], job.benign)
        for site, score in by_site[0].items()
    }
    figures, tested = mean_figures(scores, job.benign), scores[0].confusion.sum(axis=1)
    return {
        **figures,
        "attacks_through": None if (caught := figures["detection_rate"]) is None else 1 - caught,
        "commonest_class": _commonest_class(job, tested),
        "per_class": {
            name: {
                figure: float(values[index]) if rows else None for figure, values in means.items()
            }
            | {"rows": rows}
            for index, (name, rows) in enumerate(zip(job.classes, tested.tolist(), strict=True))
        },
        "confusion": sum(scores[1:], scores[0]).confusion.tolist(),
        "per_model": {
            name: score.figures(job.benign) for name, score in zip(kept.models, scores, strict=True)
        },
        "per_site": per_site if isinstance(job.rows, Sites) else None,
    }


def of_threats(job: Job, final: Snapshot | None) -> dict[str, Any]:
    disclosure = dict.fromkeys(Disclosure._fields)
    if final and job.experiment.measures_disclosure:
        with torch_threads(job.experiment.threads.evaluation):
            disclosure = disclosure_of(job, final.models[final.best])._asdict()
    adversaries = list(map(node_name, adversaries_of(job.experiment)))
    return {
        "adversaries": adversaries,
        **disclosure,
        "epsilon": None,
        "epsilon_asked": job.experiment.privacy.epsilon,
        "delta": None,
    }


def of_models(job: Job, kept: Snapshot | None) -> dict[str, Any]:
    experiment, network = job.experiment, job.network
    halves = [(network.near, experiment.device.nodes), (network.back, experiment.device.backend)]
    is_tuned = any(executable(half, experiment, device) is not half for half, device in halves)
    node_flops, backend_flops = network.flops()
    return {
        "model_sha256": kept and _sha256(kept),
        "kernels": "tuned" if is_tuned else "plain",
        "model": {
            "name": PurePath(job.experiment.model.name).name,
            "parameters": sum(tensor.numel() for tensor in network.whole.parameters()),
            "node_parameters": network.node_parameters,
            "cut_bytes_per_row": size_in_bytes({"row": network.smashed_row()})
            if experiment.parts.is_split
            else None,
            "cut": network.cut,
            "handoff": network.handoff,
            "node_flops_per_row": node_flops,
            "backend_flops_per_row": backend_flops,
            "round": kept and kept.round,
            "final_models": list(kept.models) if kept else [],
            "saved": kept and kept.best,
        },
    }


def of_inputs(job: Job) -> dict[str, Any]:
    shards = [] if job.experiment.is_private else job.counts.shards
    return {
        "data": asdict(job.description)
        | {
            "features": job.network.features,
            "classes": job.classes,
            "benign": None if job.benign is None else job.classes[job.benign],
            "train_rows": sum(job.shard_rows),
            "validation_rows": int(job.counts.validation.sum()),
            "test_rows": int(job.counts.test.sum()),
        },
        "shards": {node_name(i): counts.tolist() for i, counts in enumerate(shards)},
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    }


def _commonest_class(job: Job, tested: Integers) -> dict[str, Any]:
    counts = job.shared_class_counts if job.experiment.is_private else job.counts.train
    commonest = int(counts.argmax())
    confusion = np.zeros((len(job.classes),) * 2, np.int64)
    confusion[:, commonest] = tested
    figures = Score(confusion).figures(job.benign)
    return {"name": job.classes[commonest]} | {n: figures[n] for n in ("accuracy", "macro_f1")}


def _sha256(snapshot: Snapshot) -> str:
    digest = hashlib.sha256()
    for model in snapshot.models.values():
        for name in sorted(model):
            digest.update(bytes_of(model[name]))
    return digest.hexdigest()
