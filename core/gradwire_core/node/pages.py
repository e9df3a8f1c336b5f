"""Read-only pages over HTTP. prometheus-client's own server answers every path alike."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from gradwire_core.addresses import EVERYWHERE, Address, cannot_listen
from gradwire_core.errors import InputError


class Page(NamedTuple):
    body: bytes
    content_type: str = "text/plain; version=0.0.4; charset=utf-8"  # Prometheus's text format


class PageServer(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = socket.SOMAXCONN  # every relayed participant is a scrape of its own

    def __init__(self, address: Address, page_at: Callable[[str, str], Page | None]) -> None:
        """`page_at` gets the path, and this server's address as the visitor knows it."""
        self.page_at = page_at
        address = address.or_at(EVERYWHERE)
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            super().__init__(address, _Visit)
        except OSError:
            raise InputError(f"--metrics: {cannot_listen(address)}") from None
        self.address = address._replace(port=self.server_address[1])
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Visit(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # a visitor that hangs up is no cause for a traceback
            super().handle()

    def do_GET(self) -> None:
        page = self.server.page_at(self.path, self.headers.get("Host", str(self.server.address)))
        if page is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", page.content_type)
        self.send_header("Content-Length", str(len(page.body)))
        self.end_headers()
        self.wfile.write(page.body)

    def log_message(self, *_: Any) -> None:
        """Scrapes would drown the terminal."""
