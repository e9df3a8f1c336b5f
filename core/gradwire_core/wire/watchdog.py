"""Breaks a connection whose heartbeat has stopped.

The heartbeat is gRPC's ping, which the other end's gRPC threads answer however busy it is. gRPC's
own verdict is no use: on a slow link the ping queues behind a transfer, and comes back too late.
So any byte that arrives is a sign of life, and so is a transfer that the other end keeps taking.
"""

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from gradwire_core.linux import TcpInfo
from gradwire_core.wire.meter import Meter

LOOKS = 12  # in one timeout
TRANSFER_BYTES = 512  # between two looks. A frozen process's kernel accepts pings and orders too


@dataclass
class _Pulse:
    last: TcpInfo
    was_taking: bool = False
    silent_seconds: float = 0

    def update(self, now: TcpInfo, seconds: float) -> None:
        is_taking = now.acked - self.last.acked > TRANSFER_BYTES
        is_alive = now.received > self.last.received or (is_taking and self.was_taking)
        self.last, self.was_taking = now, is_taking
        self.silent_seconds = 0 if is_alive else self.silent_seconds + seconds


def keep_watch(
    meter: Meter, in_calls: Callable[[], Collection[str]], timeout: float, ended: threading.Event
) -> None:
    """Only connections with an open call are pinged, so only those are judged."""
    pulses: dict[int, _Pulse] = {}
    interval, looked = timeout / LOOKS, time.monotonic()
    while not ended.wait(interval):
        # Time in which this process itself stood still is not held against the others.
        seconds, looked = min(time.monotonic() - looked, 2 * interval), time.monotonic()
        readings = meter.connections(in_calls())
        pulses = {inode: pulse for inode, pulse in pulses.items() if inode in readings}
        for inode, reading in readings.items():
            if inode in pulses:
                pulses[inode].update(reading, seconds)
            if pulses.setdefault(inode, _Pulse(reading)).silent_seconds > timeout - interval / 2:
                meter.cut(inode)
