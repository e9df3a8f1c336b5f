"""In a crowded run, lets only so many batches be on their way or waiting at a time."""

import threading
from collections import deque
from collections.abc import Callable, Iterable


class Usher:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._serial = 0
        self._turns: deque[str] | None = deque()
        self._asking: dict[str, tuple[int, Callable[[], None]]] = {}
        self._invited: set[str] = set()
        self._gone: set[str] = set()

    def begin(self, serial: int, turns: Iterable[str] | None) -> None:
        """With no turns, it is first come, first served."""
        with self._lock:
            self._serial, self._turns = serial, None if turns is None else deque(turns)
            self._invited, self._gone = set(), set()
            self._fill()

    def ask(self, serial: int, node: str, invite: Callable[[], None]) -> None:
        with self._lock:
            self._asking[node] = (serial, invite)
            self._fill()

    def release(self, serial: int, node: str, for_good: bool = False) -> None:
        with self._lock:
            if serial == self._serial:
                self._invited.discard(node)
                self._gone.update([node] * for_good)
                self._fill()

    def _fill(self) -> None:
        while len(self._invited) < self._capacity and (node := self._next()):
            self._invited.add(node)
            _, invite = self._asking.pop(node)
            invite()

    def _next(self) -> str | None:
        if self._turns is None:
            return next(filter(self._is_asking, self._asking), None)
        while self._turns and self._turns[0] in self._gone:
            self._turns.popleft()
        return self._turns.popleft() if self._turns and self._is_asking(self._turns[0]) else None

    def _is_asking(self, node: str) -> bool:
        return node not in self._gone and self._asking.get(node, (0,))[0] == self._serial
