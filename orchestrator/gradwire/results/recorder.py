"""Writes a run's folder as the run goes."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from safetensors.torch import save

from gradwire.control.lobby import Applicant
from gradwire.evaluation import BySite, Snapshot
from gradwire.job import Job, Sites
from gradwire.results import folders, summary, traffic
from gradwire.results.reading import Run
from gradwire.results.report import write_report
from gradwire.results.tables import Row, Table, total
from gradwire_core.frameworks import BACKEND, node_name
from gradwire_core.learning.metrics import Score, mean_figures
from gradwire_core.learning.schedule import RoundPlan
from gradwire_core.tensors import Tensors
from gradwire_proto.control_pb2 import Link, Work

ROUND_COLUMNS = (
    *("round", "active", "seconds", "train_loss"),
    *summary.SCORES,
    *summary.COSTS,
    "nodes_out",
)


@dataclass(frozen=True)
class RoundOutcome:
    plan: RoundPlan
    seconds: float
    work: dict[str, Work]
    links: dict[str, Iterable[Link]]
    layers: dict[str, Tensors]  # empty in a round that is not scored


class Recorder:
    def __init__(self, job: Job, folder: Path, participants: Mapping[str, Applicant]) -> None:
        self._job, self._folder = job, folder
        self._participants = {
            place: {"name": one.hello.name, "host": one.host} for place, one in participants.items()
        }
        self._started = time.perf_counter()
        self._flops = job.network.flops()
        self._ledger = traffic.Ledger(job.experiment.participants)
        self._rows: list[Row] = []
        self._rounds = Table(folder / folders.ROUNDS, ROUND_COLUMNS)
        self._traffic = Table(folder / folders.TRAFFIC, traffic.COLUMNS)
        resolved = job.experiment.resolved()
        if isinstance(job.rows, Sites):
            resolved["data"]["path"] = "???"  # or running it again would use synthetic flows
        settings = yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True)
        (folder / folders.EXPERIMENT).write_text(settings, encoding="utf-8")
        self._write_json(folders.ENCODER, job.encoder)

    def add_round(self, outcome: RoundOutcome, validation: list[Score]) -> Row:
        plan = outcome.plan
        links = self._ledger.close_round(plan.number, outcome.links)
        nodes = [outcome.work[node_name(node)] for node in plan.active]
        backend = outcome.work.get(BACKEND, Work())
        rows = sum(work.rows for work in nodes)
        loss_sum = sum(work.loss_sum for work in outcome.work.values())
        out = sorted(set(range(self._job.experiment.node_count)).difference(plan.active))
        row = {
            "round": plan.number,
            "active": len(plan.active),
            "seconds": round(outcome.seconds, 6),
            "train_loss": loss_sum / rows if rows else None,
            **dict.fromkeys(summary.SCORES),
            **(mean_figures(validation, self._job.benign) if validation else {}),
            "rows_processed": rows,
            **{column: total(links, column) for column in traffic.COUNTS},
            "node_flops": rows * self._flops[0],
            "backend_flops": backend.rows * self._flops[1],
            "node_cpu_seconds": round(sum(work.cpu_seconds for work in nodes), 6),
            "backend_cpu_seconds": round(backend.cpu_seconds, 6),
            "nodes_out": " ".join(map(node_name, out)),
        }
        self._traffic.append(links)
        self._rounds.append([row])
        self._rows.append(row)
        return row

    def finish(
        self,
        status: str,
        error: str | None,
        kept: Snapshot | None,
        test: list[BySite],
        control_bytes: int | None,
    ) -> Row:
        if kept:
            self._save_models(kept)
        content = (
            {"format": folders.FORMAT, "status": status, "error": error}
            | summary.of_training(self._job, self._rows)
            | {"control_bytes": control_bytes, "seconds": time.perf_counter() - self._started}
            | summary.of_test(self._job, test)
            | summary.of_models(self._job, kept)
            | summary.of_inputs(self._job)
            | {"participants": self._participants}
        )
        self._write_json(folders.SUMMARY, content)
        write_report([Run(self._folder)], self._folder)
        return content

    def _save_models(self, kept: Snapshot) -> None:
        (self._folder / folders.MODEL).write_bytes(save(kept.models[kept.best]))
        if len(kept.models) > 1:
            (self._folder / folders.MODELS).mkdir()
            for name, model in kept.models.items():
                (self._folder / folders.MODELS / f"{name}.safetensors").write_bytes(save(model))

    def _write_json(self, name: str, content: dict[str, Any]) -> None:
        """Whoever waits for the file never sees half of it."""
        draft = self._folder / f".{name}"
        draft.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        draft.replace(self._folder / name)
