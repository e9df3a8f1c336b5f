"""What the orchestrator tells Prometheus: who to scrape, and the pages of those out of reach.

Each participant is one target: itself if it can be reached from here, and otherwise a copy of its
page that it sends along with its counters. Prometheus goes on scraping old targets for some
seconds, so no two runs share a path.
"""

import json
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple

from gradwire.conducting.metrics import RunMetrics
from gradwire.control.lobby import Applicant
from gradwire.results.tables import Row
from gradwire_core.addresses import Address
from gradwire_core.experiment import Experiment
from gradwire_core.node.metrics import own_path
from gradwire_core.node.pages import Page, PageServer

ORCHESTRATOR = "orchestrator"
# All of a run's targets are listed together, and three scrapes of one span two whole intervals.
LINGER_SCRAPES = 3
LINGER_SECONDS = 30


class _Target(NamedTuple):
    address: Address | None  # None is this server
    path: str


class Monitor:
    """With no address it serves nothing, relays nothing and does not linger."""

    def __init__(self, address: Address | None) -> None:
        self.relayed: dict[str, bytes] = {}
        self._metrics = RunMetrics([])
        self._labels: dict[str, str] = {}
        self._targets: dict[str, _Target] = {}
        self._scrapes = threading.Semaphore(0)
        self._last_visit = time.monotonic()
        self._server = PageServer(address, self._page) if address else None

    def begin(self, experiment: Experiment, folder: str) -> None:
        self._targets, self.relayed = {}, {}
        self._metrics = RunMetrics(experiment.participants)
        framework = experiment.framework
        run = time.strftime(f"%Y%m%d-%H%M%S-{framework}")
        self._labels = {"run": run, "framework": framework, "folder": folder}

    def find(self, participants: Mapping[str, Applicant]) -> None:
        if not self._server:
            return
        with ThreadPoolExecutor(32) as pool:
            reached = dict(zip(participants, pool.map(_reach, participants.values()), strict=True))
        for name, target in reached.items():
            self.relayed.pop(name, None) if target else self.relayed.setdefault(name, b"")
        self._targets = self._targets | {
            name: reached.get(name) or _Target(None, f"/metrics/{self._labels['run']}/{name}")
            for name in (ORCHESTRATOR, *participants)
        }

    def round_ended(self, row: Row) -> None:
        self._metrics.round_ended(row)

    def event(self, event: Row) -> None:
        self._metrics.event(event)

    def scored(self, part: str, scores: Row) -> None:
        self._metrics.scored(part, scores)

    def linger(self, say: Callable[[str], None]) -> None:
        """Keep the last values up until they have been scraped, if anyone is scraping."""
        if self._targets:
            self._scrapes = threading.Semaphore(0)
            deadline = self._last_visit + LINGER_SECONDS
            say(f"Keeping the last metrics up for {LINGER_SECONDS} s at most. Ctrl-C skips this.")
            with suppress(KeyboardInterrupt):
                for _ in range(LINGER_SCRAPES):
                    self._scrapes.acquire(timeout=max(0, deadline - time.monotonic()))

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _page(self, path: str, host: str) -> Page | None:
        self._last_visit = time.monotonic()
        if path == "/targets":
            return Page(json.dumps(self._discovery(host)).encode(), "application/json")
        if path == "/metrics":
            return Page(self._metrics.text())
        name = path.rpartition("/")[2]
        if self._targets.get(name) != _Target(None, path):
            return None
        if name != ORCHESTRATOR:
            return Page(self.relayed.get(name, b""))
        self._scrapes.release()
        return Page(self._metrics.text())

    def _discovery(self, host: str) -> list[dict[str, Any]]:
        return [
            {
                "targets": [str(address or host)],
                "labels": {"instance": name, "__metrics_path__": path} | self._labels,
            }
            for name, (address, path) in self._targets.items()
        ]


def _reach(participant: Applicant) -> _Target | None:
    """Only the host that it dialled from is tried. Behind NAT, that port may be someone else's."""
    address = Address(participant.host, participant.hello.metrics_port)
    if not address.port or address.is_loopback:  # Prometheus may be on another machine
        return None
    with suppress(OSError, HTTPException), closing(HTTPConnection(*address, timeout=2)) as http:
        http.request("GET", "/metrics")
        if path := own_path(http.getresponse().read(1 << 20), participant.place):
            return _Target(address, path)
    return None
