"""All that is specific to Linux. Elsewhere, or with GRADWIRE_PORTABLE=1, gradwire does without."""

import ctypes
import os
import signal
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

AVAILABLE = sys.platform == "linux" and os.environ.get("GRADWIRE_PORTABLE") != "1"

_TCP_INFO = struct.Struct("=B119xQQ64xQQ")  # the state, and bytes as TcpInfo has them
_TCP_ESTABLISHED = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_PR_SET_PDEATHSIG = 1


class TcpInfo(NamedTuple):
    established: bool
    acked: int
    received: int
    sent: int  # retransmissions included
    retransmitted: int


def tcp_info(connection: socket.socket) -> TcpInfo:
    raw = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
    state, *counters = _TCP_INFO.unpack(raw)
    return TcpInfo(state == _TCP_ESTABLISHED, *counters)


def copies_of_sockets(except_inodes: set[int]) -> Iterator[tuple[int, socket.socket]]:
    """This process's sockets by inode. A copy stays readable after the original is closed."""
    for entry in Path("/proc/self/fd").iterdir():
        with suppress(OSError):  # another thread closed it meanwhile
            kind, _, inode = str(entry.readlink()).partition(":")
            if kind == "socket" and int(inode.strip("[]")) not in except_inodes:
                # With SOCK_NONBLOCK, Python leaves alone the flags shared with the original.
                unchanged = socket.SOCK_STREAM | socket.SOCK_NONBLOCK
                copy = socket.fromfd(int(entry.name), socket.AF_INET6, unchanged)
                yield os.fstat(copy.fileno()).st_ino, copy


def keep_freed_memory(largest: int = 32 << 20) -> None:
    """Have glibc reuse large blocks, or every big temporary costs an mmap and its page faults.

    The default is the most that it accepts.
    """
    if AVAILABLE and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, largest)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        mallopt(_M_ARENA_MAX, 1)  # tensors are allocated in one thread and freed in another


def allow_many_sockets() -> None:
    """A server holds two descriptors for each node, and the usual soft limit is 1024."""
    if AVAILABLE:
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def die_with_parent() -> None:
    """Even while frozen."""
    if AVAILABLE:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
