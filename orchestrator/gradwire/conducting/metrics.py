"""The figures for Prometheus that only the orchestrator knows."""

from prometheus_client import Counter, Gauge, Histogram, generate_latest

from gradwire.results.tables import Row
from gradwire_core.frameworks import SERVERS
from gradwire_core.node.metrics import ROUND_BUCKETS, new_registry

SCORES = {"loss": "loss", "accuracy": "accuracy_ratio", "macro_f1": "macro_f1_ratio"}


class RunMetrics:
    def __init__(self, participants: list[str]) -> None:
        self._registry = registry = new_registry()
        self._round = Gauge("gradwire_round", "The last round that has ended.", registry=registry)
        self._active = Gauge("gradwire_active_nodes", "Nodes in that round.", registry=registry)
        self._seconds = Histogram(
            "gradwire_round_duration_seconds",
            "A round, without its scoring.",
            buckets=ROUND_BUCKETS,
            registry=registry,
        )
        self._scores = {
            name: Gauge(f"gradwire_{metric}", f"The latest {name}.", ["part"], registry=registry)
            for name, metric in SCORES.items()
        }
        self._dropouts = Counter(
            "gradwire_dropouts", "Rounds sat out.", ["node"], registry=registry
        )
        self._losses = Counter(
            "gradwire_losses", "Times that it was lost.", ["participant"], registry=registry
        )
        for name in participants:  # a counter that starts at zero shows its first step
            self._losses.labels(name)
            if name not in SERVERS:
                self._dropouts.labels(name)

    def event(self, event: Row) -> None:
        if event["event"] == "lost":
            self._losses.labels(event["participant"]).inc()

    def round_ended(self, row: Row) -> None:
        self._round.set(row["round"])
        self._active.set(row["active"])
        self._seconds.observe(row["seconds"])
        for node in row["nodes_out"].split():
            self._dropouts.labels(node).inc()
        self.scored("train", {"loss": row["train_loss"]})
        self.scored("validation", row)

    def scored(self, part: str, scores: Row) -> None:
        for name, gauge in self._scores.items():
            if scores.get(name) is not None:
                gauge.labels(part).set(scores[name])

    def text(self) -> bytes:
        return generate_latest(self._registry)
