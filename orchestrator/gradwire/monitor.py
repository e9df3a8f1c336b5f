"""The orchestrator's page for Prometheus: the run's figures, who else to scrape, and a relay.

Each participant is one target: itself if it can be reached from here, and otherwise a copy of its
page that it sends along with its counters.
"""

import json
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import Counter, Gauge, Histogram, generate_latest

from gradwire.control.lobby import Applicant
from gradwire.results.tables import Row
from gradwire_core.addresses import EVERYWHERE, Address
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import node_name
from gradwire_core.node.metrics import ROUND_BUCKETS, new_registry
from gradwire_core.wire.endpoint import cannot_listen

# Three scrapes of this page span two intervals, in which every other target has been scraped too.
LINGER_SCRAPES, LINGER_SECONDS = 3, 30
SCORES = {"loss": "loss", "accuracy": "accuracy_ratio", "macro_f1": "macro_f1_ratio"}
TEXT = "text/plain; version=0.0.4; charset=utf-8"


class Monitor:
    """With no address it serves nothing, relays nothing and does not linger."""

    def __init__(self, address: Address | None) -> None:
        self.relayed: dict[str, bytes] = {}
        self._direct: dict[str, Address] = {}
        self._scrapes = threading.Semaphore(0)
        self._figures = _Figures(Experiment())
        self._server = self._listen(address.or_at(EVERYWHERE)) if address else None

    def begin(self, experiment: Experiment) -> None:
        self._figures, self._direct, self.relayed = _Figures(experiment), {}, {}

    def find(self, participants: Mapping[str, Applicant]) -> None:
        if self._server:
            with ThreadPoolExecutor(32) as pool:
                found = dict(
                    zip(participants, pool.map(_reach, participants.values()), strict=True)
                )
            self._direct = {name: address for name, address in found.items() if address}
            self.relayed = {name: b"" for name, address in found.items() if not address}

    def round_ended(self, row: Row) -> None:
        figures = self._figures
        figures.round.set(row["round"])
        figures.active.set(row["active"])
        figures.seconds.observe(row["seconds"])
        for node in row["nodes_out"].split():
            figures.dropouts.labels(node).inc()
        self.scored("validation", row)

    def scored(self, part: str, scores: Row) -> None:
        for name, gauge in self._figures.scores.items():
            if scores[name] is not None:
                gauge.labels(part).set(scores[name])

    def linger(self) -> None:
        """Keep the last values up until they have surely been scraped."""
        if self._server:
            self._scrapes = scrapes = threading.Semaphore(0)
            timer = threading.Timer(LINGER_SECONDS, scrapes.release, [LINGER_SCRAPES])
            timer.daemon = True
            timer.start()
            for _ in range(LINGER_SCRAPES):
                scrapes.acquire()

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def _page(self, path: str, host: str) -> tuple[str, bytes] | None:
        if path == "/targets":
            return "application/json", json.dumps(self._targets(host)).encode()
        if path == "/metrics":
            self._scrapes.release()
            return TEXT, generate_latest(self._figures.registry)
        text = self.relayed.get(path.removeprefix("/metrics/"))
        return None if text is None else (TEXT, text)

    def _targets(self, host: str) -> list[dict[str, Any]]:
        """`host` is this server as Prometheus reached it."""
        places = {"orchestrator": (host, "/metrics")}
        places |= {name: (str(address), "/metrics") for name, address in self._direct.items()}
        places |= {name: (host, f"/metrics/{name}") for name in self.relayed}
        run = {"framework": self._figures.framework}
        return [
            {"targets": [target], "labels": {"instance": name, "__metrics_path__": path} | run}
            for name, (target, path) in places.items()
        ]

    def _listen(self, address: Address) -> ThreadingHTTPServer:
        page_at = self._page

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                page = page_at(self.path, self.headers.get("Host", str(address)))
                if page is None:
                    self.send_error(404)
                    return
                self.send_response(200)
                self.send_header("Content-Type", page[0])
                self.end_headers()
                self.wfile.write(page[1])

            def log_message(self, *_: Any) -> None:
                pass

        try:
            server = ThreadingHTTPServer(address, Handler)
        except OSError:
            raise InputError(f"--metrics: {cannot_listen(address)}") from None
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        return server


class _Figures:
    def __init__(self, experiment: Experiment) -> None:
        self.framework = experiment.framework
        self.registry = registry = new_registry()
        self.round = Gauge("gradwire_round", "The last round that has ended.", registry=registry)
        self.active = Gauge("gradwire_active_nodes", "Nodes that were in it.", registry=registry)
        self.seconds = Histogram(
            "gradwire_round_duration_seconds", "A round.", buckets=ROUND_BUCKETS, registry=registry
        )
        self.dropouts = Counter("gradwire_dropouts", "Rounds sat out.", ["node"], registry=registry)
        self.scores = {
            name: Gauge(f"gradwire_{metric}", f"The latest {name}.", ["part"], registry=registry)
            for name, metric in SCORES.items()
        }
        for node in range(experiment.node_count):
            self.dropouts.labels(node_name(node))


def _reach(participant: Applicant) -> Address | None:
    """Only the host that it dialled from is tried. Behind NAT, that port may be someone else's."""
    address = Address(participant.host, participant.hello.metrics_port)
    if not address.port or address.is_loopback:  # Prometheus may be on another machine
        return None
    with suppress(OSError, HTTPException):
        connection = HTTPConnection(*address, timeout=2)
        connection.request("GET", "/metrics")
        with connection.getresponse() as response:
            if f'gradwire_participant_info{{name="{participant.place}"}}'.encode() in response.read(
                1 << 20
            ):
                return address
    return None
