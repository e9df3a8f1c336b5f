"""What crossed each link: payload as it is decoded, socket bytes as the kernel counted them."""

import socket
import threading
from collections import defaultdict, deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from gradwire_core import linux
from gradwire_core.addresses import Address
from gradwire_proto.control_pb2 import Link


@dataclass
class _Watched:
    other: str
    inode: int
    copy: socket.socket

    def add_to(self, link: Link) -> None:
        info = linux.tcp_info(self.copy)
        link.socket_received += info.received
        link.socket_sent += info.sent - info.retransmitted
        link.socket_retransmitted += info.retransmitted


class Meter:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._settled: dict[str, Link] = defaultdict(Link)  # payload, and sockets that have closed
        self._sockets: dict[Address, _Watched] = {}  # by the remote end's address
        self._settled_inodes: deque[int] = deque(maxlen=4096)  # gRPC may still hold one a while
        self._reporting = threading.Lock()
        self._reported: dict[str, Link] = {}

    def is_unwatched(self, address: Address) -> bool:
        """Whether a connection with that remote end would be a new one to count."""
        with self._lock:
            known = self._sockets.get(address)
            return linux.AVAILABLE and not (known and linux.tcp_info(known.copy).established)

    def watch(self, other: str, address: Address) -> None:
        """Count the connection whose remote end is `address` towards the link with `other`."""
        with self._lock:
            if not self.is_unwatched(address):
                return
            self._settle_closed()
            counted = {
                *self._settled_inodes,
                *(watched.inode for watched in self._sockets.values()),
            }
            remotes = {_normal(found[4]) for found in socket.getaddrinfo(*address)}
            for inode, copy in linux.copies_of_sockets(counted):
                if _remote_end(copy) in remotes:
                    self._sockets[address] = _Watched(other, inode, copy)
                    return
                copy.close()

    def count_received(self, other: str, payload_bytes: int) -> None:
        with self._lock:
            self._settled[other].messages_received += 1
            self._settled[other].payload_received += payload_bytes

    def count_sent(self, other: str, payload_bytes: int) -> None:
        with self._lock:
            self._settled[other].messages_sent += 1
            self._settled[other].payload_sent += payload_bytes

    def read(self) -> list[Link]:
        """Totals, which only grow."""
        with self._lock:
            self._settle_closed()
            links: dict[str, Link] = defaultdict(Link)
            for other, settled in self._settled.items():
                links[other].CopyFrom(settled)
            for watched in self._sockets.values():
                watched.add_to(links[watched.other])
        for other, link in links.items():
            link.other = other
        return list(links.values())

    def read_new(self) -> list[Link]:
        """What has been added since this was last called."""
        with self._reporting:
            before, self._reported = self._reported, {link.other: link for link in self.read()}
            return [
                _difference(link, before.get(other, Link()))
                for other, link in self._reported.items()
                if link != before.get(other)
            ]

    def connections(self, others: Collection[str]) -> dict[int, linux.TcpInfo]:
        """By inode."""
        with self._lock:
            wanted = (watched for watched in self._sockets.values() if watched.other in others)
            return {watched.inode: linux.tcp_info(watched.copy) for watched in wanted}

    def cut(self, inode: int | None = None) -> None:
        """Break one connection, or all, under gRPC's hands."""
        with self._lock:
            for watched in self._sockets.values():
                if inode in (None, watched.inode):
                    with suppress(OSError):  # it is broken already
                        watched.copy.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._lock:
            for address in list(self._sockets):
                self._settle(address)

    def _settle_closed(self) -> None:
        for address, watched in list(self._sockets.items()):
            if not linux.tcp_info(watched.copy).established:
                self._settle(address)

    def _settle(self, address: Address) -> None:
        watched = self._sockets.pop(address)
        watched.add_to(self._settled[watched.other])
        watched.copy.close()
        self._settled_inodes.append(watched.inode)


def _difference(now: Link, before: Link) -> Link:
    counts = {field.name: value for field, value in now.ListFields() if field.name != "other"}
    return Link(other=now.other, **{name: n - getattr(before, name) for name, n in counts.items()})


def _remote_end(connection: socket.socket) -> Address | None:
    with suppress(OSError, ValueError, IndexError):  # it only listens, or is no internet socket
        return _normal(connection.getpeername())
    return None


def _normal(end: Any) -> Address:
    host = ip_address(end[0])  # gRPC's sockets are dual-stack, so IPv4 comes dressed as IPv6
    return Address(str(getattr(host, "ipv4_mapped", None) or host), end[1])
