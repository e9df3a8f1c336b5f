"""A message and its tensors as a run of protobuf frames, laid out as tensor.proto says.

Protobuf would copy each chunk twice more in each direction, so the `chunk` field is written and
skipped by hand. The frames stay ordinary messages that any generated stub can read.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from google.protobuf.message import DecodeError, Message

from gradwire_core.tensors import (
    Layout,
    Spec,
    Tensors,
    bytes_of,
    layout_of,
    memory_order,
    size_in_bytes,
)
from gradwire_proto.tensor_pb2 import Tensor

CHUNK_BYTES = 1 << 20
_CHUNK_TAG = 15 << 3 | 2  # field 15, length-delimited

M = TypeVar("M", bound=Message)


class MalformedError(ValueError):
    """What arrived is not what the protocol or the model allows."""


def no_tensors(message: Message) -> Layout:
    return {}


def pack(
    message: Message, tensors: Tensors | None = None, chunk_bytes: int = CHUNK_BYTES
) -> Iterator[bytes]:
    """Frames are cut as they are asked for, so the tensors must not change until the last one."""
    header: Any = type(message)()
    header.CopyFrom(message)
    memory: deque[memoryview] = deque()
    for name, tensor in (tensors or {}).items():
        order = memory_order(tensor)  # it crosses as it lies, and is transposed at neither end
        header.tensors.add(name=name, dtype=name_of(tensor.dtype), shape=tensor.shape, order=order)
        elements = tensor.detach().permute(order) if order else tensor.detach()
        memory.append(bytes_of(elements.cpu()))
    return _frames(header.SerializeToString(), memory, chunk_bytes)


def unpack(
    first: bytes, rest: Iterator[bytes], kind: type[M], expect: Callable[[M], Layout]
) -> tuple[M, Tensors]:
    """Nothing is allocated until the header describes exactly the tensors that `expect` names."""
    try:
        message: Any = kind.FromString(first)
    except DecodeError as error:
        raise MalformedError(f"not a {kind.__name__} message") from error
    layout = expect(message)
    described = getattr(message, "tensors", [])
    _check(described, layout)
    tensors: Tensors = {}
    memory: deque[memoryview] = deque()
    for description in described:
        tensors[description.name], elements = _allocate(description, layout[description.name])
        memory.append(elements)

    remaining = size_in_bytes(layout)
    chunk = memoryview(getattr(message, "chunk", b""))
    chunk_bytes = max(len(chunk), 1)
    while len(chunk) == min(remaining, chunk_bytes):
        remaining -= len(chunk)
        for piece in _take(memory, len(chunk)):
            piece[:], chunk = chunk[: len(piece)], chunk[len(piece) :]
        if not remaining:
            return message, tensors
        frame, prefix = next(rest, b""), _chunk_prefix(min(remaining, chunk_bytes))
        if not frame.startswith(prefix):
            break
        chunk = memoryview(frame)[len(prefix) :]
    raise MalformedError(f"the chunks of a {kind.__name__} message do not add up to its tensors")


def payload_bytes(tensors: Tensors) -> int:
    return size_in_bytes(layout_of(tensors))


def _frames(header: bytes, memory: deque[memoryview], chunk_bytes: int) -> Iterator[bytes]:
    remaining = sum(map(len, memory))
    if not remaining:
        yield header
    while remaining:
        size = min(remaining, chunk_bytes)
        yield b"".join([header, _chunk_prefix(size), *_take(memory, size)])
        header, remaining = b"", remaining - size


def _take(memory: deque[memoryview], size: int) -> Iterator[memoryview]:
    """Remove the next `size` bytes, which may span several tensors."""
    while size:
        piece = memory.popleft()
        if len(piece) > size:
            memory.appendleft(piece[size:])
            piece = piece[:size]
        size -= len(piece)
        yield piece


def _chunk_prefix(size: int) -> bytes:
    prefix = [_CHUNK_TAG]
    while size > 0x7F:
        prefix.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*prefix, size])


def _check(described: list[Tensor], layout: Layout) -> None:
    found = [(tensor.name, tensor.dtype, tuple(tensor.shape)) for tensor in described]
    wanted = [(name, name_of(spec.dtype), spec.shape) for name, spec in layout.items()]
    if found != wanted:
        odd = [tensor for tensor in found if tensor not in wanted][:1]
        missing = [tensor for tensor in wanted if tensor not in found][:1]
        raise MalformedError(f"the tensors differ from the model's: got {odd}, expected {missing}")


def _allocate(description: Tensor, spec: Spec) -> tuple[torch.Tensor, memoryview]:
    order = list(description.order)
    if not order:
        tensor = torch.empty(spec.shape, dtype=spec.dtype)
        return tensor, bytes_of(tensor)
    if sorted(order) != list(range(len(spec.shape))):
        raise MalformedError(f"{description.name} has no dimension order {order}")
    tensor = torch.empty_permuted(spec.shape, order, dtype=spec.dtype)
    return tensor, bytes_of(tensor.permute(order))


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
