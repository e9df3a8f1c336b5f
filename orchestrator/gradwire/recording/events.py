"""events.csv: who was struck, lost and taken back, written at the moment that it is known."""

import threading
from collections.abc import Callable
from contextlib import suppress

from gradwire.results.tables import Row, Table

COLUMNS = ("seconds", "round", "participant", "event", "cause")


class Events:
    def __init__(
        self, table: Table, clock: Callable[[], float], tell: Callable[[Row], None]
    ) -> None:
        self.round = 0
        self._table, self._clock, self._tell = table, clock, tell
        self._lock = threading.Lock()

    def add(self, participant: str, event: str, cause: str) -> None:
        cause = " ".join(cause.split())  # it may quote a participant
        with self._lock:
            values = (round(self._clock(), 3), self.round, participant, event, cause)
            row = dict(zip(COLUMNS, values, strict=True))
            with suppress(OSError):  # this may be any thread, and the next round's row will say it
                self._table.append([row])
            self._tell(row)
