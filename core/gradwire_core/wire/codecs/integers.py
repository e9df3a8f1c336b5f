"""`int8` and `int4`: stochastic rounding (Alistarh et al., 2017), with a scale for each block.

A block's levels reach evenly to its largest magnitude, and include 0. If it has no negative number,
as after a ReLU, all of them are spent above 0; otherwise its scale is stored with a minus sign.

The dice are a hash of a number's position and of its block's contents. So a run repeats, in
whatever order its messages are encoded, and there is no generator to save.
"""

import math

import numpy as np
import torch

from gradwire_core.compiler import Bytes1, Floats1, helper, loop
from gradwire_core.tensors import Layout, Spec, Tensors
from gradwire_core.wire.codecs.codec import FlatCodec

BLOCK = 128


class Int8(FlatCodec):
    bits = 8

    def layout(self, count: int) -> Layout:
        return {
            "codes": Spec(torch.uint8, (math.ceil(count * self.bits / 8),)),
            "scales": Spec(torch.float32, (math.ceil(count / BLOCK),)),
        }

    def pack(self, numbers: torch.Tensor) -> Tensors:
        codes = torch.empty(len(numbers), dtype=torch.uint8)
        scales = torch.empty(math.ceil(len(numbers) / BLOCK))
        _round(numbers, self.bits, codes, scales)
        return {"codes": codes, "scales": scales}

    def unpack(self, parts: Tensors, count: int) -> torch.Tensor:
        numbers = torch.empty(count)
        _restore(parts["codes"], parts["scales"], self.bits, numbers)
        return numbers


class Int4(Int8):
    """The second half of the codes rides in the high bits of the first."""

    bits = 4

    def pack(self, numbers: torch.Tensor) -> Tensors:
        parts = super().pack(numbers)
        codes, half = parts["codes"].numpy(), math.ceil(len(numbers) / 2)
        codes[: len(codes) - half] |= codes[half:] * np.uint8(16)
        return parts | {"codes": parts["codes"][:half]}

    def unpack(self, parts: Tensors, count: int) -> torch.Tensor:
        both = parts["codes"].numpy()
        codes = torch.from_numpy(np.concatenate([both & 15, both >> 4]))
        return super().unpack(parts | {"codes": codes}, count)


@helper
def _grid(bits: int, is_signed: bool) -> tuple[np.float32, np.int32]:
    """The steps from 0 to the peak, and the code of 0."""
    steps = (1 << (bits - is_signed)) - 1
    return np.float32(steps), np.int32(steps * is_signed)


@helper
def _die(seed: np.uint32) -> np.float32:
    """Uniform in [0, 1), by MurmurHash3's finaliser. With 16 bits, 255 + it is exact."""
    mixed = np.uint32((seed ^ (seed >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    mixed = np.uint32((mixed ^ (mixed >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.float32(np.int32(mixed >> np.uint32(16))) * np.float32(1 / 65536)


@loop
def _round(numbers: Floats1, bits: int, codes: Bytes1, scales: Floats1) -> None:
    words, scale_words = numbers.view(np.uint32), scales.view(np.uint32)
    for block in range(len(scales)):
        start, stop = np.uintp(block * BLOCK), np.uintp(min((block + 1) * BLOCK, len(numbers)))
        magnitude, highest, salt = np.uint32(0), np.uint32(0), np.uint32(0)
        for i in range(start, stop):  # as integers, nan and infinity are the largest
            magnitude = max(magnitude, np.uint32(words[i] & np.uint32(0x7FFFFFFF)))
            highest, salt = max(highest, words[i]), np.uint32(salt + words[i])
        is_signed = bool(highest > 0x80000000)
        scale_words[block] = magnitude | (np.uint32(is_signed) << np.uint32(31))
        peak, (steps, zero) = abs(scales[block]), _grid(bits, is_signed)
        if not 0 < peak < np.inf:
            codes[start:stop] = 0
            continue
        for i in range(start, stop):
            die = _die(np.uint32(salt + np.uint32(i) * np.uint32(0x9E3779B1)))
            codes[i] = np.int32(np.floor(numbers[i] / peak * steps + die)) + zero


@loop
def _restore(codes: Bytes1, scales: Floats1, bits: int, numbers: Floats1) -> None:
    for block in range(len(scales)):
        start, stop = np.uintp(block * BLOCK), np.uintp(min((block + 1) * BLOCK, len(numbers)))
        peak, (steps, zero) = abs(scales[block]), _grid(bits, scales[block] < 0)
        for i in range(start, stop):
            numbers[i] = np.float32(np.int32(codes[i] - zero)) / steps * peak
