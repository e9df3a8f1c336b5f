"""Working through a large table a block at a time, on several cores."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from numpy.typing import NDArray

# Small enough for a block and its temporaries to stay in the processor's cache.
BLOCK_CELLS = 1 << 18
MAX_THREADS = 8

Item = TypeVar("Item")
Result = TypeVar("Result")


def blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(1, BLOCK_CELLS // max(1, columns))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def spaced(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """Every so many of the rows, where a few say as much as all."""
    return rows[:: math.ceil(len(rows) / most)]


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, and in its order, so no result depends on the threads. Few are held at once."""
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
