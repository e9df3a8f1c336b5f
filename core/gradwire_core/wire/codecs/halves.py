"""`fp16` and `bf16`: each number rounded to 16 bits."""

import math

import torch

from gradwire_core.tensors import Layout, Spec, Tensors
from gradwire_core.wire.codecs.codec import FlatCodec

CHUNK = 1 << 16  # numbers that are scaled at a time, so that the copy stays in the cache


class Bf16(FlatCodec):
    def layout(self, count: int) -> Layout:
        return {"values": Spec(torch.bfloat16, (count,))}

    def pack(self, numbers: torch.Tensor) -> Tensors:
        return {"values": numbers.bfloat16()}

    def unpack(self, parts: Tensors, count: int) -> torch.Tensor:
        return parts["values"].float()


class Fp16(FlatCodec):
    """Scaled by a power of two, or small gradients would vanish and large numbers overflow."""

    def layout(self, count: int) -> Layout:
        return {"values": Spec(torch.float16, (count,)), "scale": Spec(torch.float32, ())}

    def pack(self, numbers: torch.Tensor) -> Tensors:
        lowest, highest = numbers.aminmax()
        _, exponent = math.frexp(max(-lowest.item(), highest.item()))
        scale = 2.0 ** max(exponent - 15, -126)  # the peak lands just below float16's largest
        values = torch.empty(len(numbers), dtype=torch.float16)
        for start in range(0, len(numbers), CHUNK):
            values[start : start + CHUNK] = numbers[start : start + CHUNK] * (1 / scale)
        return {"values": values, "scale": torch.tensor(scale)}

    def unpack(self, parts: Tensors, count: int) -> torch.Tensor:
        return parts["values"].float().mul_(parts["scale"])
