"""`lossless`: a bit for each number, and only those numbers that are not zero."""

import math

import numpy as np
import torch

from gradwire_core.compiler import Bytes1, Words1, loop
from gradwire_core.tensors import Layout, Spec, Tensors, layout_of
from gradwire_core.wire.codecs.codec import FlatCodec


class Lossless(FlatCodec):
    is_exact = True

    def layout(self, count: int) -> Layout:
        return {"values": Spec(torch.float32, (count,))}

    def pack(self, numbers: torch.Tensor) -> Tensors:
        words = numbers.view(torch.uint32)  # by their bits, so that -0 stays -0
        mask = np.packbits(words.numpy() != 0)
        kept = _set_bits(mask)
        if len(mask) + 4 * kept >= numbers.nbytes:
            return {"values": numbers}
        values = torch.empty(kept + 1)
        _gather(words, values.view(torch.uint32))
        return {"mask": torch.from_numpy(mask), "values": values[:kept]}

    def fits(self, parts: Tensors, count: int) -> bool:
        if "mask" not in parts:
            return super().fits(parts, count)
        mask = {"mask": Spec(torch.uint8, (math.ceil(count / 8),))}
        return layout_of(parts) == mask | self.layout(_set_bits(parts["mask"].numpy()))

    def unpack(self, parts: Tensors, count: int) -> torch.Tensor:
        if "mask" not in parts:
            return parts["values"]
        if not len(parts["values"]):
            return torch.zeros(count)
        numbers, is_kept = torch.empty(count), np.unpackbits(parts["mask"].numpy(), count=count)
        _scatter(parts["values"].view(torch.uint32), is_kept, numbers.view(torch.uint32))
        return numbers


def _set_bits(mask: np.ndarray) -> int:
    return int(np.bitwise_count(mask).sum())


@loop
def _gather(words: Words1, kept: Words1) -> None:
    """It never branches, since zeros come at random. So `kept` needs one slot to spare."""
    at = np.uintp(0)
    for i in range(len(words)):
        kept[at] = words[i]
        at += np.uintp(words[i] != 0)


@loop
def _scatter(kept: Words1, is_kept: Bytes1, words: Words1) -> None:
    at, last = np.uintp(0), np.uintp(len(kept) - 1)
    for i in range(len(words)):
        words[i] = kept[min(at, last)] * is_kept[i]
        at += np.uintp(is_kept[i])
