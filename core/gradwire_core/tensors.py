"""The vocabulary that learning and the wire have in common."""

import math
from typing import NamedTuple

import numpy as np
import torch

Tensors = dict[str, torch.Tensor]


class Spec(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...]


Layout = dict[str, Spec]


def layout_of(tensors: Tensors) -> Layout:
    return {name: Spec(tensor.dtype, tuple(tensor.shape)) for name, tensor in tensors.items()}


def size_in_bytes(layout: Layout) -> int:
    return sum(math.prod(spec.shape) * spec.dtype.itemsize for spec in layout.values())


def bytes_of(tensor: torch.Tensor) -> memoryview:
    """The elements in row-major order. For a contiguous tensor, this is its own memory."""
    if not tensor.numel():
        return memoryview(bytearray())
    return tensor.contiguous().as_strided([tensor.numel()], [1]).view(torch.uint8).numpy().data


def memory_order(tensor: torch.Tensor) -> list[int]:
    """The dimensions from outermost to innermost. Empty for row-major."""
    if tensor.is_contiguous():
        return []
    return sorted(range(tensor.ndim), key=tensor.stride, reverse=True)


def as_tensor(content: bytes) -> torch.Tensor:
    return torch.from_numpy(np.frombuffer(bytearray(content), np.uint8))


def are_finite(tensors: Tensors) -> bool:
    """By their sums, which is many times faster. What overflows a sum is no use either."""
    return all(math.isfinite(tensor.sum()) for tensor in tensors.values())
