"""A participant's figures for Prometheus. Bytes are counted where they arrive, and so only once."""

import re
import secrets
from collections.abc import Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from gradwire_core import linux
from gradwire_core.addresses import Address
from gradwire_core.learning.local import Tally
from gradwire_core.node.pages import Page, PageServer
from gradwire_core.wire.meter import Meter

STEP_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
ROUND_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 150, 300, 900, 3600)


def new_registry() -> CollectorRegistry:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    return registry


def own_path(page: bytes, name: str) -> str | None:
    """If this is `name`'s page, the path at which no other process answers."""
    identity = rf'gradwire_participant_info{{name="{name}",path="(/metrics/[0-9a-f]+)"}}'
    found = re.search(identity.encode(), page)
    return found[1].decode() if found else None


class Exporter:
    """The process's page. Its totals outlast a broken connection, and start anew with each run."""

    def __init__(self, address: Address | None) -> None:
        self.metrics = Metrics()
        self._following = ("", "")
        self.port = PageServer(address, self._page).address.port if address else 0

    def follow(self, name: str, run: str) -> Meter:
        if self._following != (name, run):
            self._following, self.metrics = (name, run), Metrics()
            self.metrics.identify(name)
        self.metrics.meter.read_new()  # the other ends have accounted for an earlier life's
        return self.metrics.meter

    def _page(self, path: str, _host: str) -> Page | None:
        metrics = self.metrics
        return Page(metrics.text()) if path in ("/metrics", metrics.path) else None


class Metrics:
    def __init__(self) -> None:
        self.meter = Meter()
        self._registry = registry = new_registry()
        # A later run's participant may get this address while Prometheus still has the old target.
        self.path = f"/metrics/{secrets.token_hex(8)}"
        self._round = Gauge(
            "gradwire_participant_round", "The last round that it took part in.", registry=registry
        )
        self._rows = Counter("gradwire_rows", "Rows trained on.", registry=registry)
        self._flops = Counter("gradwire_flops", "Forward FLOPs of those rows.", registry=registry)
        self._steps = Histogram(
            "gradwire_step_duration_seconds",
            "A training step. On a node that has a back end, it includes waiting for the gradient.",
            buckets=STEP_BUCKETS,
            registry=registry,
        )
        self._rounds = Histogram(
            "gradwire_participant_round_duration_seconds",
            "From a round's order to its report.",
            buckets=ROUND_BUCKETS,
            registry=registry,
        )

    def identify(self, name: str) -> None:
        identity = Info("gradwire_participant", "Who this is.", registry=self._registry)
        identity.info({"name": name, "path": self.path})
        self._registry.register(_Links(name, self.meter))

    def round_ended(self, number: int, tally: Tally, flops_per_row: int, seconds: float) -> None:
        self._round.set(number)
        self._rows.inc(tally.rows)
        self._flops.inc(tally.rows * flops_per_row)
        self._rounds.observe(seconds)
        for step in tally.step_seconds:
            self._steps.observe(step)

    def text(self) -> bytes:
        return generate_latest(self._registry)


class _Links(Collector):
    def __init__(self, name: str, meter: Meter) -> None:
        self._name, self._meter = name, meter

    def collect(self) -> Iterator[CounterMetricFamily]:
        socket, payload, messages = (
            CounterMetricFamily(f"gradwire_{name}", meaning, labels=["sender", "receiver"])
            for name, meaning in [
                ("socket_bytes", "TCP payload on the training plane, as the kernel counts it."),
                ("payload_bytes", "The tensors within that."),
                ("messages", "Transfers of tensors."),
            ]
        )
        for link in self._meter.read():
            ends = [link.other, self._name]
            payload.add_metric(ends, link.payload_received)
            messages.add_metric(ends, link.messages_received)
            if linux.AVAILABLE:
                socket.add_metric(ends, link.socket_received)
        yield from (socket, payload, messages)
