"""Writes a run's folder as the run goes."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml
from safetensors.torch import save

from gradwire.control.lobby import Applicant
from gradwire.evaluation import BySite, Snapshot
from gradwire.jobs.job import Job, Sites
from gradwire.recording import events, summary, traffic
from gradwire.reporting import report_or_warn
from gradwire.results import durable, folders
from gradwire.results.checkpoints import Commit
from gradwire.results.tables import Row, Table, total
from gradwire_core.frameworks import BACKEND, SERVERS, node_name
from gradwire_core.learning.metrics import Score, mean_figures
from gradwire_core.learning.schedule import RoundPlan
from gradwire_core.tensors import Tensors
from gradwire_proto.control_pb2 import Work

ROUND_COLUMNS = (
    *("round", "active", "seconds", "train_loss"),
    *summary.SCORES,
    *summary.COSTS,
    *summary.TIMES,
    *("averaged", "nodes_out", "lost"),
)
SUMMED = ("round", "seconds", *summary.SCORES, *summary.COSTS, *summary.TIMES)


@dataclass(frozen=True)
class RoundOutcome:
    plan: RoundPlan
    seconds: float
    work: dict[str, Work]
    contributors: list[str]
    lost: list[str]
    averaged: bool | None  # None in a framework that never does
    links: list[Row]
    layers: dict[str, Tensors]  # empty in a round that is not scored


def write_settings(job: Job, folder: Path) -> None:
    within = {file: file.relative_to(folder) for file in job.experiment.plugin_files()}
    resolved = job.experiment.with_plugins_at(within).resolved()
    if isinstance(job.rows, Sites):
        resolved["data"]["path"] = "???"  # or running it again would use synthetic flows
    settings = yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True)
    durable.replace(folder / folders.EXPERIMENT, settings.encode())


class Recorder:
    def __init__(
        self, job: Job, folder: Path, participants: Mapping[str, Applicant], origin: Commit
    ) -> None:
        """The tables go back to where they were at `origin`."""
        self._job, self._folder = job, folder
        self._participants = {
            place: {"name": one.hello.name, "host": one.host} for place, one in participants.items()
        }
        self._started = time.perf_counter() - origin.seconds
        self._flops = job.network.flops()
        self._ledger = None
        if job.charges:
            from gradwire.recording.privacy import Ledger  # Opacus is an extra

            self._ledger = Ledger(folder, job.charges, job.experiment.privacy.delta)
        (folder / folders.SUMMARY).unlink(missing_ok=True)
        write_settings(job, folder)
        self._write_json(folders.ENCODER, job.encoder)
        self._rounds, self._traffic, self.events = (
            Table(folder / name, columns, origin.lengths.get(name, 0))
            for name, columns in [
                (folders.ROUNDS, ROUND_COLUMNS),
                (folders.TRAFFIC, traffic.COLUMNS),
                (folders.EVENTS, events.COLUMNS),
            ]
        )
        self._rows = self._rounds.figures(SUMMED)

    def before_orders(self, plan: RoundPlan) -> None:
        if self._ledger:
            self._ledger.charge(plan)

    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def add_round(self, outcome: RoundOutcome, validation: list[Score]) -> Row:
        plan, work = outcome.plan, outcome.work
        nodes = [done for name, done in work.items() if name not in SERVERS]
        backend = work.get(BACKEND, Work())
        rows = sum(done.rows for done in nodes)
        judges = [backend] if BACKEND in work else nodes  # whoever holds the last layer
        judged = sum(done.rows for done in judges if not done.diverged)
        loss_sum = sum(done.loss_sum for done in judges if not done.diverged)
        out = sorted(set(range(self._job.experiment.node_count)).difference(plan.active))
        row = {
            "round": plan.number,
            "active": len(outcome.contributors),
            "seconds": round(outcome.seconds, 6),
            "train_loss": loss_sum / judged if judged and not self._ledger else None,
            **dict.fromkeys(summary.SCORES),
            **(mean_figures(validation, self._job.benign) if validation else {}),
            "rows_processed": rows,
            **{column: total(outcome.links, column) for column in traffic.COUNTS},
            "node_flops": rows * self._flops[0],
            "backend_flops": backend.rows * self._flops[1],
            "node_cpu_seconds": round(sum(done.cpu_seconds for done in nodes), 6),
            "backend_cpu_seconds": round(backend.cpu_seconds, 6),
            **_times(outcome),
            "averaged": None if outcome.averaged is None else int(outcome.averaged),
            "nodes_out": " ".join(n for n in map(node_name, out) if n not in outcome.lost),
            "lost": " ".join(outcome.lost),
        }
        self._traffic.append(outcome.links)
        self._rounds.append([row])
        self._rows.append(row)
        return row

    def finish(
        self,
        status: str,
        error: str | None,
        kept: Snapshot | None,
        test: list[BySite],
        totals: Row,
    ) -> Row:
        if kept:
            self._save_models(kept)
        content = (
            {"format": folders.FORMAT, "status": status, "error": error}
            | summary.of_training(self._job, self._rows)
            | totals
            | {"seconds": self.seconds()}
            | summary.of_test(self._job, kept, test)
            | summary.of_threats(self._job, kept if test else None)
            | (self._ledger.spent() if self._ledger else {})
            | summary.of_models(self._job, kept)
            | summary.of_inputs(self._job)
            | {"participants": self._participants}
        )
        self._write_json(folders.SUMMARY, content)
        report_or_warn(self._folder, files=False)
        return content

    def _save_models(self, kept: Snapshot) -> None:
        durable.replace(self._folder / folders.MODEL, save(kept.models[kept.best]))
        own = self._folder / folders.MODELS
        for earlier in own.glob("node-*.safetensors"):
            earlier.unlink()
        if len(kept.models) > 1:
            own.mkdir(exist_ok=True)
            for name, model in kept.models.items():
                (own / f"{name}.safetensors").write_bytes(save(model))

    def _write_json(self, name: str, content: dict[str, Any]) -> None:
        text = json.dumps(content, indent=2, allow_nan=False) + "\n"
        durable.replace(self._folder / name, text.encode())


def _times(outcome: RoundOutcome) -> Row:
    """How the round passed for the mean node that saw it through."""
    reported = [outcome.work[name] for name in outcome.contributors if name in outcome.work]
    nodes = reported or [Work()]
    computing = min(fmean(done.compute_seconds for done in nodes), outcome.seconds)
    transfer = min(fmean(done.transfer_seconds for done in nodes), outcome.seconds - computing)
    parts = (computing, transfer, outcome.seconds - computing - transfer)
    return {name: round(part, 6) for name, part in zip(summary.TIMES, parts, strict=True)}
