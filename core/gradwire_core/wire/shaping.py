"""Link speeds without root: both ends of a transfer keep its frames to the time that they take.

The sender waits out the latency, and releases each frame when its uplink and the path are free. The
receiver books the frames on its downlink, and holds the message until the last would have arrived.
Times are booked back to back, so a sleep that overshoots is made up for by the next.
"""

import math
import threading
import time
from collections.abc import Generator, Iterator
from typing import NamedTuple

from gradwire_core.experiment import Experiment
from gradwire_core.schema.network import Access
from gradwire_core.seeds import random_stream
from gradwire_core.wire.frames import CHUNK_BYTES

FRAME_SECONDS = 0.02  # the turns in which a node's transfers share its link
LEAST_CHUNK_BYTES = 8 << 10  # gRPC's framing is 0.2% of that


class Path(NamedTuple):
    """One direction between two participants, in bytes per second and seconds."""

    uplink: float
    downlink: float
    latency: float
    jitter: float

    @classmethod
    def between(cls, sender: Access, receiver: Access) -> "Path":
        return cls(
            (sender.uplink or math.inf) / 8,
            (receiver.downlink or math.inf) / 8,
            (sender.latency or 0) + (receiver.latency or 0),
            (sender.jitter or 0) + (receiver.jitter or 0),
        )

    @property
    def rate(self) -> float:
        return min(self.uplink, self.downlink)


class Shaper:
    def __init__(self, experiment: Experiment, name: str) -> None:
        self._access = {other: experiment.network.of(other) for other in experiment.participants}
        self._own = self._access[name]
        self._jitter = random_stream(experiment.seed, f"jitter of {name}")
        self._lock = threading.Lock()
        self._uplink_free = self._downlink_free = 0.0

    def chunk_bytes(self, receiver: str) -> int:
        in_a_turn = Path.between(self._own, self._access[receiver]).rate * FRAME_SECONDS
        return int(min(max(in_a_turn, LEAST_CHUNK_BYTES), CHUNK_BYTES))

    def send(
        self, receiver: str, frames: Iterator[bytes], ended: threading.Event
    ) -> Iterator[bytes]:
        path = Path.between(self._own, self._access[receiver])
        with self._lock:
            latency = max(0, path.latency + self._jitter.uniform(-path.jitter, path.jitter))
        return self._paced(frames, path, time.monotonic() + latency, ended)

    def receive(
        self, sender: str, frames: Iterator[bytes], ended: threading.Event
    ) -> Generator[bytes]:
        """One message's frames. Closing the iterator waits until the last would have arrived."""
        path, started, due = Path.between(self._access[sender], self._own), 0.0, 0.0
        try:
            for frame in frames:
                now = time.monotonic()
                started = started or now
                with self._lock:
                    start = max(self._downlink_free, started)
                    self._downlink_free = start + len(frame) / path.downlink
                    due = max(self._downlink_free, now + len(frame) / path.rate)
                yield frame
        except GeneratorExit:
            _sleep_until(due, ended)

    def _paced(
        self, frames: Iterator[bytes], path: Path, path_free: float, ended: threading.Event
    ) -> Iterator[bytes]:
        for frame in frames:
            _sleep_until(path_free, ended)
            with self._lock:
                start = max(path_free, self._uplink_free)
                self._uplink_free = start + len(frame) / path.uplink
            path_free = start + len(frame) / path.rate
            _sleep_until(start, ended)
            yield frame


def _sleep_until(moment: float, ended: threading.Event) -> None:
    if (seconds := moment - time.monotonic()) > 0:
        ended.wait(seconds)
