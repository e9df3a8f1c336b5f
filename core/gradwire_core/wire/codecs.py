"""Floating-point tensors cross the wire as whatever parts a codec makes of them."""

from typing import Any, Protocol

import torch

from gradwire_core import catalog
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.tensors import Layout, Spec, Tensors, layout_of, size_in_bytes
from gradwire_core.wire.frames import MalformedError
from gradwire_proto.training_pb2 import Activations, Gradients, Weights

ROLES = {"activations": Activations, "gradients": Gradients, "weights": Weights}
PART_TYPES = {
    str(dtype).removeprefix("torch."): dtype
    for dtype in (
        *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
        *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    )
}
MOST_GROWTH, MOST_EXTRA_BYTES = 4, 4096  # a bound on the memory that a sender can have us spend


class Codec(Protocol):
    def encode(self, tensor: torch.Tensor) -> Tensors:
        """Named parts, such as values and a scale."""

    def decode(self, parts: Tensors, shape: tuple[int, ...]) -> torch.Tensor: ...


class Coder:
    """Applies a codec to a message. A part travels as `<tensor>:<part>`."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec

    def encode(self, tensors: Tensors) -> Tensors:
        encoded = {}
        for name, tensor in tensors.items():
            if not tensor.is_floating_point():
                encoded[name] = tensor
                continue
            parts = self._codec.encode(tensor.detach().cpu().contiguous())
            encoded |= {f"{name}:{key}": part for key, part in parts.items()}
        return encoded

    def allow(self, message: Any, layout: Layout) -> Layout:
        """The parts that a message describes, if they can be an encoding of `layout`."""
        described = getattr(message, "tensors", [])
        if any(part.dtype not in PART_TYPES for part in described):
            raise MalformedError(f"a codec's parts may be of {', '.join(PART_TYPES)}")
        parts = {part.name: Spec(PART_TYPES[part.dtype], tuple(part.shape)) for part in described}
        most = MOST_GROWTH * size_in_bytes(layout) + MOST_EXTRA_BYTES * len(layout)
        sides = (side for spec in parts.values() for side in spec.shape)
        if size_in_bytes(parts) > most or any(side > most for side in sides):
            raise MalformedError(f"a codec may make tensors at most {MOST_GROWTH} times larger")
        return parts

    def decode(self, parts: Tensors, layout: Layout) -> Tensors:
        grouped: dict[str, Tensors] = {name: {} for name in layout}
        for key, part in parts.items():
            name, _, role = key.rpartition(":")
            grouped.get(name, {})[role] = part
        try:
            tensors = {
                name: self._codec.decode(grouped[name], spec.shape).to(spec.dtype)
                if spec.dtype.is_floating_point
                else parts[name]
                for name, spec in layout.items()
            }
        except Exception as error:  # it is a user's code, and what it is given is anyone's
            raise MalformedError(f"the codec cannot decode it: {error!r}") from error
        if layout_of(tensors) != layout:
            raise MalformedError("the decoded tensors differ from the model's")
        return tensors


def coders_of(experiment: Experiment) -> dict[type, Coder]:
    """By the kind of message."""
    coders: dict[type, Coder] = {}
    for role, name in experiment.compression:
        if name != catalog.NO_CODEC:
            with catalog.blamed(name):
                coders[ROLES[role]] = Coder(catalog.load(catalog.CODECS, name)())
    return coders


def encoded_size(coder: Coder | None, layout: Layout) -> int:
    """Exact if it does not depend on the values. It also tries the codec out."""
    if not coder:
        return size_in_bytes(layout)
    draws = torch.Generator().manual_seed(0)
    probe = {n: torch.randn(s.shape, generator=draws).to(s.dtype) for n, s in layout.items()}
    parts = coder.encode(probe)
    if odd := [name for name, part in parts.items() if not isinstance(part, torch.Tensor)]:
        raise InputError(f"a codec's parts must be tensors, and {odd[0]} is none")
    described = [
        {"name": name, "dtype": str(part.dtype).removeprefix("torch."), "shape": part.shape}
        for name, part in parts.items()
    ]
    coder.decode(parts, layout)
    return size_in_bytes(coder.allow(Weights(tensors=described), layout))
