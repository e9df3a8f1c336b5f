"""The types of the loops' arguments: contiguous arrays, integers, flags, and tuples of those.

Activations are channels-last, (rows, positions, channels), so the inputs under a filter are one
run of memory, its `span`. Where a row's positions and channels are merged, the name says `flat`.
An empty row stands for a result that nobody wants. No loop checks bounds.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, NewType, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats1 = NewType("Floats1", NDArray[np.float32])
Floats2 = NewType("Floats2", NDArray[np.float32])
Floats3 = NewType("Floats3", NDArray[np.float32])
Ints2 = NewType("Ints2", NDArray[np.int32])
Loop = TypeVar("Loop", bound=Callable[..., Any])

_NUMBA_TYPES = {
    int: numba.int64,
    bool: numba.int64,
    Floats1: numba.float32[::1],
    Floats2: numba.float32[:, ::1],
    Floats3: numba.float32[:, :, ::1],
    Ints2: numba.int32[:, ::1],
}


class Sums(NamedTuple):
    """A convolution's gradients so far."""

    weight: Floats2
    bias: Floats1


def numba_type(annotation: Any) -> Any:
    if annotation in _NUMBA_TYPES:
        return _NUMBA_TYPES[annotation]
    fields = [numba_type(field) for field in annotation.__annotations__.values()]
    return numba.types.NamedTuple(fields, annotation)


def loop(function: Loop) -> Loop:
    """Without reference counts and exceptions, the code needs nothing from numba at run time."""
    return cast(Loop, numba.njit(error_model="numpy", _nrt=False)(function))
