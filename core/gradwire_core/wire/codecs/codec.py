"""What a codec is. It keeps no state, and sees one float32 tensor at a time."""

from abc import ABC, abstractmethod
from typing import Protocol

import torch

from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.tensors import Layout, Tensors, layout_of


class Codec(Protocol):
    def encode(self, tensor: torch.Tensor) -> Tensors:
        """Named parts, such as values and a scale."""

    def decode(self, parts: Tensors, shape: tuple[int, ...]) -> torch.Tensor: ...


class FlatCodec(ABC):
    """One that sees only a run of numbers. What is not finite never decodes as finite."""

    is_exact = False
    is_sparse = False  # a decoded 0 means that nothing was sent

    def __init__(self, settings: CompressionSettings) -> None:
        self.settings = settings

    def encode(self, tensor: torch.Tensor) -> Tensors:
        return self.pack(tensor.flatten()) if tensor.numel() else {}

    def decode(self, parts: Tensors, shape: tuple[int, ...]) -> torch.Tensor:
        if not (count := torch.Size(shape).numel()):
            return torch.empty(shape)
        if not self.fits(parts, count):  # the compiled loops check no bounds
            raise ValueError(f"these are not the parts of {count} numbers")
        return self.unpack(parts, count).view(shape)

    def fits(self, parts: Tensors, count: int) -> bool:
        return layout_of(parts) == self.layout(count)

    @abstractmethod
    def layout(self, count: int) -> Layout:
        """The parts of so many numbers, at their largest."""

    @abstractmethod
    def pack(self, numbers: torch.Tensor) -> Tensors: ...

    @abstractmethod
    def unpack(self, parts: Tensors, count: int) -> torch.Tensor: ...
