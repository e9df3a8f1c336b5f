"""The contents of summary.json."""

import hashlib
import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from gradwire.evaluation import Evaluator, Snapshot
from gradwire.job import Job
from gradwire.results import traffic
from gradwire.results.tables import Row, total
from gradwire_core.frameworks import node_name
from gradwire_core.learning.local import Rows
from gradwire_core.learning.metrics import Score, mean_figures
from gradwire_core.tensors import bytes_of

SCORES = (
    *("loss", "accuracy", "macro_precision", "macro_recall", "macro_f1"),
    *("detection_rate", "false_alarm_rate"),
)
COSTS = (
    "rows_processed",
    *traffic.COUNTS,
    *("node_flops", "backend_flops", "node_cpu_seconds", "backend_cpu_seconds"),
)
LIBRARIES = ("gradwire", "torch", "numba", "numpy", "grpcio", "protobuf")


def of_training(job: Job, rounds: list[Row]) -> dict[str, Any]:
    experiment = job.experiment
    scored = [row for row in rounds if row["accuracy"] is not None]
    best = max(scored, key=lambda row: row["accuracy"], default=None)
    on_target = (row["round"] for row in scored if row["accuracy"] >= experiment.evaluation.target)
    return {
        "framework": experiment.framework,
        "nodes": experiment.node_count,
        "seed": experiment.seed,
        "rounds": len(rounds),
        "rounds_to_target": next(on_target, None),
        "best_validation": best and {name: best[name] for name in ("round", *SCORES)},
        **{column: total(rounds, column) for column in COSTS},
        "flops_per_node": total(rounds, "node_flops") / experiment.node_count,
        "expected_payload_bytes": job.expected_payload,
    }


def of_test(job: Job, scores: list[Score]) -> dict[str, Any]:
    """Means over the final models. A run that did not complete never touches the test rows."""
    if not scores:
        return dict.fromkeys([*SCORES, "commonest_class", "per_class", "confusion"])
    dataset = job.dataset
    each = [score.per_class() for score in scores]
    means = {name: np.mean([one[name] for one in each], axis=0) for name in each[0]}
    support = scores[0].confusion.sum(1)
    return {
        **mean_figures(scores, dataset.benign),
        "commonest_class": _commonest_class(job),
        "per_class": {
            name: {figure: float(values[index]) for figure, values in means.items()}
            | {"rows": int(support[index])}
            for index, name in enumerate(dataset.classes)
        },
        "confusion": sum(scores[1:], scores[0]).confusion.tolist(),
    }


def of_models(job: Job, evaluator: Evaluator) -> dict[str, Any]:
    kept, network = evaluator.kept, job.network
    node_flops, backend_flops = network.flops()
    return {
        "model_sha256": kept and _sha256(kept),
        "kernels": evaluator.kernels,
        "model": {
            "name": job.experiment.model.name,
            "parameters": sum(tensor.numel() for tensor in network.whole.parameters()),
            "node_parameters": sum(tensor.numel() for tensor in network.front.parameters()),
            "node_flops_per_row": node_flops,
            "backend_flops_per_row": backend_flops,
            "round": kept and kept.round,
            "final_models": list(kept.models) if kept else [],
            "saved": kept and kept.best,
        },
    }


def of_inputs(job: Job) -> dict[str, Any]:
    dataset = job.dataset
    return {
        "data": asdict(dataset.description)
        | {
            "features": job.network.features,
            "classes": list(dataset.classes),
            "benign": None if dataset.benign is None else dataset.classes[dataset.benign],
            "train_rows": len(dataset.train),
            "validation_rows": len(dataset.validation),
            "test_rows": len(dataset.test),
        },
        "shards": {node_name(i): _class_counts(job, rows) for i, rows in enumerate(job.shards)},
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    }


def _commonest_class(job: Job) -> dict[str, Any]:
    dataset = job.dataset
    commonest = int(np.argmax(_class_counts(job, np.unique(dataset.train))))
    labels = dataset.labels[dataset.test]
    score = Score.of(labels, np.full_like(labels, commonest), len(dataset.classes))
    figures = score.figures(dataset.benign)
    return {"name": dataset.classes[commonest]} | {n: figures[n] for n in ("accuracy", "macro_f1")}


def _class_counts(job: Job, rows: Rows) -> list[int]:
    counts = np.bincount(job.dataset.labels[rows], minlength=len(job.dataset.classes))
    return list(map(int, counts))


def _sha256(snapshot: Snapshot) -> str:
    digest = hashlib.sha256()
    for model in snapshot.models.values():
        for name in sorted(model):
            digest.update(bytes_of(model[name]))
    return digest.hexdigest()
