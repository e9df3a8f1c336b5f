"""Applies a codec to a message's tensors. A part travels as `<tensor>:<part>`."""

import math
from collections.abc import Callable, Collection
from typing import Any

import torch

from gradwire_core import catalog
from gradwire_core.errors import InputError
from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.tensors import Layout, Spec, Tensors, layout_of, memory_order, size_in_bytes
from gradwire_core.wire.codecs.codec import Codec, FlatCodec
from gradwire_core.wire.frames import M, MalformedError, name_of
from gradwire_core.wire.streams import Stream
from gradwire_proto.training_pb2 import Weights

PART_TYPES = {
    name_of(dtype): dtype
    for dtype in (
        *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
        *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    )
}
MOST_GROWTH, MOST_EXTRA_BYTES = 4, 4096  # a bound on the memory that a sender can have us spend


class Coder:
    def __init__(self, name: str, settings: CompressionSettings, coded: Collection[str]) -> None:
        """It encodes the float32 tensors that `coded` names. The rest go as they are."""
        self._name, self._coded = name, () if name == catalog.NO_CODEC else coded
        if self._coded:
            with catalog.blamed(name):
                kind = catalog.load(catalog.CODECS, name)
                self._codec: Codec = kind(settings) if name in catalog.CODECS else kind()
        self._flat = self._codec if self._coded and isinstance(self._codec, FlatCodec) else None
        self.is_exact = not self._coded or bool(self._flat and self._flat.is_exact)
        self.is_sparse = bool(self._flat and self._flat.is_sparse)

    @classmethod
    def of_model(cls, name: str, settings: CompressionSettings, model: Layout) -> "Coder":
        """Biases and running statistics are few, and a variance must not be rounded below 0."""
        return cls(name, settings, {key for key, spec in model.items() if len(spec.shape) > 1})

    def encode(self, tensors: Tensors) -> Tensors:
        """Parts may share the tensors' memory."""
        encoded: Tensors = {}
        for name, tensor in tensors.items():
            if self._is_coded(name, tensor.dtype):
                parts = self._encode(tensor.detach().cpu())
                encoded |= {f"{name}:{key}": part for key, part in parts.items()}
            else:
                encoded[name] = tensor
        return encoded

    def receive(
        self, stream: Stream, kind: type[M], expect: Callable[[M], Layout]
    ) -> tuple[M, Tensors]:
        message, parts = stream.receive(kind, lambda header: self.allow(header, expect(header)))
        return message, self.decode(parts, expect(message))

    def allow(self, message: Any, layout: Layout) -> Layout:
        """The parts that a message describes, if they can be an encoding of `layout`."""
        if not self._coded:
            return layout
        if any(part.dtype not in PART_TYPES for part in message.tensors):
            raise MalformedError(f"a codec's parts may be of {', '.join(PART_TYPES)}")
        parts = {p.name: Spec(PART_TYPES[p.dtype], tuple(p.shape)) for p in message.tensors}
        most = MOST_GROWTH * size_in_bytes(layout) + MOST_EXTRA_BYTES * len(layout)
        sides = (side for spec in parts.values() for side in spec.shape)
        if size_in_bytes(parts) > most or any(side > most for side in sides):
            raise MalformedError(f"a codec may make tensors at most {MOST_GROWTH} times larger")
        return parts

    def decode(self, parts: Tensors, layout: Layout) -> Tensors:
        if not self._coded:
            return parts
        grouped: dict[str, Tensors] = {name: {} for name in layout}
        for key, part in parts.items():
            name, _, role = key.rpartition(":")
            grouped.get(name, {})[role] = part
        try:
            tensors = {
                name: self._decode(grouped[name], spec.shape)
                if self._is_coded(name, spec.dtype)
                else parts[name]
                for name, spec in layout.items()
            }
        except Exception as error:  # it may be a user's code, and what it is given is anyone's
            raise MalformedError(f"the codec cannot decode it: {error!r}") from error
        if layout_of(tensors) != layout:
            raise MalformedError("the decoded tensors differ from the model's")
        return tensors

    def size(self, layout: Layout) -> int:
        """Exact if it does not depend on the values. A user's codec is tried out to learn it."""
        if self._coded and not self._flat:
            with catalog.blamed(self._name):
                return self._size_on_trial(layout)
        total = 0
        for name, spec in layout.items():
            if self._flat and self._is_coded(name, spec.dtype) and (count := math.prod(spec.shape)):
                total += size_in_bytes(self._flat.layout(count))
                total += len(spec.shape) * self._keeps_order(spec.shape)
            else:
                total += size_in_bytes({name: spec})
        return total

    def _is_coded(self, name: str, dtype: torch.dtype) -> bool:
        return name in self._coded and dtype == torch.float32

    def _keeps_order(self, shape: tuple[int, ...]) -> bool:
        """Transposing a channels-last tensor at both ends would take longer than encoding it."""
        return bool(self._flat) and len(shape) > 2 and all(shape)

    def _encode(self, tensor: torch.Tensor) -> Tensors:
        if not self._keeps_order(tensor.shape):
            return self._codec.encode(tensor.contiguous())
        order = memory_order(tensor) or list(range(tensor.ndim))
        parts = self._codec.encode(tensor.permute(order).contiguous())
        return parts | {"order": torch.tensor(order, dtype=torch.uint8)}

    def _decode(self, parts: Tensors, shape: tuple[int, ...]) -> torch.Tensor:
        if not self._keeps_order(shape):
            return self._codec.decode(parts, shape).float()
        order = parts.pop("order").tolist()
        as_it_lay = self._codec.decode(parts, tuple(shape[side] for side in order))
        return as_it_lay.permute([order.index(side) for side in range(len(shape))])

    def _size_on_trial(self, layout: Layout) -> int:
        draws = torch.Generator().manual_seed(0)
        probe = {n: torch.randn(s.shape, generator=draws).to(s.dtype) for n, s in layout.items()}
        parts = self.encode(probe)
        if odd := [name for name, part in parts.items() if not isinstance(part, torch.Tensor)]:
            raise InputError(f"a codec's parts must be tensors, and {odd[0]} is none")
        described = [
            {"name": n, "dtype": name_of(p.dtype), "shape": p.shape} for n, p in parts.items()
        ]
        self.decode(parts, layout)
        return size_in_bytes(self.allow(Weights(tensors=described), layout))
