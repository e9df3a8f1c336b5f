"""Loops that numba compiles once per machine, for the types in their annotations."""

from collections.abc import Callable
from typing import Any, NewType, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

# Contiguous, with so many dimensions.
Floats1 = NewType("Floats1", NDArray[np.float32])
Floats2 = NewType("Floats2", NDArray[np.float32])
Floats3 = NewType("Floats3", NDArray[np.float32])
Bytes1 = NewType("Bytes1", NDArray[np.uint8])
Words1 = NewType("Words1", NDArray[np.uint32])
Function = TypeVar("Function", bound=Callable[..., Any])

_TYPES = {
    int: numba.int64,
    bool: numba.boolean,
    Floats1: numba.float32[::1],
    Floats2: numba.float32[:, ::1],
    Floats3: numba.float32[:, :, ::1],
    Bytes1: numba.uint8[::1],
    Words1: numba.uint32[::1],
}
# Of the fast-math licences only fused multiply-adds: NaN keeps its meaning, and sums their order.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def helper(function: Function, **options: object) -> Function:
    """Compiled into the loops that call it."""
    return cast(Function, numba.njit(**_OPTIONS | options)(function))


def reduction(function: Function) -> Function:
    """A helper whose sum may be vectorised, in an order that is fixed when it is compiled."""
    return helper(function, fastmath={"contract", "reassoc"})


def loop(function: Callable[..., None]) -> Callable[..., None]:
    """Callable with tensors in place of arrays. It checks no bounds."""
    kinds = [
        _numba_type(kind) for name, kind in function.__annotations__.items() if name != "return"
    ]
    try:
        compiled = numba.njit(numba.void(*kinds), cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the installation nor the user's cache can be written
        compiled = numba.njit(numba.void(*kinds), **_OPTIONS)(function)
    return lambda *arguments: compiled(*map(array, arguments))


def array(value: Any) -> Any:
    return value.detach().numpy() if isinstance(value, Tensor) else value


def _numba_type(annotation: Any) -> Any:
    if annotation in _TYPES:
        return _TYPES[annotation]
    fields = [_numba_type(field) for field in annotation.__annotations__.values()]
    return numba.types.BaseTuple.from_types(fields, annotation)
