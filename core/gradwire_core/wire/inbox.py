"""Lets a participant take messages in the order that it chooses, and stop waiting for the lost.

Every playing of a round has a serial number, and a message counts only in the one that it names.
Each sender has one message per slot, so one that is sent again counts once, and none can flood.
"""

import threading
import time
from collections.abc import Iterable
from typing import Any

UNSCHEDULED = 0  # the serial of messages that belong to no round


class Inbox:
    def __init__(self) -> None:
        self.serial = 0
        self.closed = threading.Event()
        self._changed = threading.Condition()
        self._gone: set[str] = set()
        self._waiting: dict[str, tuple[int, dict[int, Any]]] = {}  # by sender, in order of arrival

    def begin(self, serial: int) -> None:
        with self._changed:
            self.serial = serial
            self._gone.clear()
            self.closed.clear()

    def give_up(self, senders: Iterable[str], serial: int | None = None) -> None:
        """For this round, if it is that one. What they have already sent can still be taken."""
        with self._changed:
            self._gone.update(senders if serial in (None, self.serial) else [])
            self._changed.notify_all()

    def close(self) -> None:
        """Give up everyone."""
        self.closed.set()
        self.give_up([])

    def expects(self, sender: str) -> bool:
        return not self.closed.is_set() and sender not in self._gone

    def pause(self, seconds: float, sender: str) -> bool:
        """False, and at once, if the sender is given up."""
        with self._changed:
            return not self._changed.wait_for(lambda: not self.expects(sender), seconds)

    def put(self, serial: int, sender: str, item: Any, slot: int = 0) -> bool:
        """False if it is too late. It may be early: a sender can get its order first."""
        with self._changed:
            is_over = serial < self.serial or (serial == self.serial and not self.expects(sender))
            if serial != UNSCHEDULED and is_over:
                return False
            if self._waiting.get(sender, (None,))[0] != serial:
                self._waiting[sender] = (serial, {})
            self._waiting[sender][1][slot] = item
            self._changed.notify_all()
            return True

    def take(self, sender: str, slot: int = 0, until: float | None = None) -> Any | None:
        """None if the sender is given up first, or the monotonic clock passes `until`."""
        with self._changed:
            self._changed.wait_for(
                lambda: slot in self._slots(sender) or not self.expects(sender), _left(until)
            )
            return self._remove(sender, slot)

    def take_first(self, senders: Iterable[str], until: float | None = None) -> Any | None:
        """Whichever came first. None once all of them are given up, or at `until`."""
        awaited = set(senders)

        def first() -> str | None:
            return next((s for s in self._waiting if s in awaited and self._slots(s)), None)

        with self._changed:
            self._changed.wait_for(
                lambda: first() or not any(map(self.expects, awaited)), _left(until)
            )
            sender = first()
            return self._remove(sender, 0) if sender else None

    def _slots(self, sender: str) -> dict[int, Any]:
        serial, slots = self._waiting.get(sender, (UNSCHEDULED, {}))
        return slots if serial in (self.serial, UNSCHEDULED) else {}

    def _remove(self, sender: str, slot: int) -> Any | None:
        item = self._slots(sender).pop(slot, None)
        if item is not None and not self._slots(sender):
            del self._waiting[sender]
        return item


def _left(until: float | None) -> float | None:
    return None if until is None else until - time.monotonic()
