"""Lets a participant take messages in the order that it chooses, whatever order they arrive in."""

import threading
from collections import defaultdict, deque
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Inbox(Generic[T]):
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, deque[T]] = defaultdict(deque)

    def put(self, key: Hashable, item: T) -> None:
        with self._changed:
            self._waiting[key].append(item)
            self._changed.notify()

    def wait(self, key: Hashable, timeout: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: key in self._waiting, timeout)

    def take(self, key: Hashable) -> T:
        with self._changed:
            self.wait(key)
            item = self._waiting[key].popleft()
            if not self._waiting[key]:
                del self._waiting[key]
            return item
