"""`topk`: a tensor's largest numbers in bfloat16, and 0 for the rest (Stich et al., 2018).

A position takes one byte, within a span. One more byte says how many each span holds.
"""

import math

import numpy as np
import torch

from gradwire_core.tensors import Layout, Spec, Tensors
from gradwire_core.wire.codecs.codec import FlatCodec

SPAN = 255


class TopK(FlatCodec):
    is_sparse = True

    def layout(self, count: int) -> Layout:
        return {
            "values": Spec(torch.bfloat16, (self._kept(count),)),
            "offsets": Spec(torch.uint8, (self._kept(count),)),
            "counts": Spec(torch.uint8, (math.ceil(count / SPAN),)),
        }

    def pack(self, numbers: torch.Tensor) -> Tensors:
        count, kept = len(numbers), self._kept(len(numbers))
        magnitudes = numbers.numpy().view(np.int32) & 0x7FFFFFFF  # nan is the largest
        threshold = np.sort(magnitudes)[-kept]  # np.partition is far slower among many zeros
        is_kept = magnitudes > threshold
        is_kept[np.flatnonzero(magnitudes == threshold)[: kept - np.count_nonzero(is_kept)]] = True
        positions = np.flatnonzero(is_kept)
        spans = positions // SPAN
        counts = np.bincount(spans, minlength=math.ceil(count / SPAN))
        return {
            "values": torch.from_numpy(numbers.numpy()[positions]).bfloat16(),
            "offsets": torch.from_numpy((positions - spans * SPAN).astype(np.uint8)),
            "counts": torch.from_numpy(counts.astype(np.uint8)),
        }

    def unpack(self, parts: Tensors, count: int) -> torch.Tensor:
        starts = np.repeat(np.arange(0, count, SPAN), parts["counts"].numpy())
        numbers = torch.zeros(count)
        numbers.numpy()[starts + parts["offsets"].numpy()] = parts["values"].float().numpy()
        return numbers

    def _kept(self, count: int) -> int:
        return max(1, round(self.settings.share * count))
