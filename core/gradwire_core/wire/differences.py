"""Under a lossy codec, an upload is a difference from the round's model, with error feedback.

A node sends what it has changed in the model as it decoded it, and the server adds that to its own
exact one, so a download's rounding never enters the global model. What the codec leaves out of an
upload, the residual, goes into the next (Karimireddy et al., 2019).

A residual is owed only once its upload has been merged. Each download says how many of the node's
have been, so nothing counts twice if one is lost or late, or either end returns from a checkpoint.
"""

from collections.abc import Collection, Iterable

import torch

from gradwire_core.catalog import NO_CODEC
from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.tensors import Layout, Tensors
from gradwire_core.wire.codecs.coder import Coder
from gradwire_proto.training_pb2 import Weights

WHOLE = 0  # in place of a version: the upload is no difference


class ModelCoders:
    """Both directions between a node and the aggregation server."""

    def __init__(self, settings: CompressionSettings, layout: Layout) -> None:
        self.layout = layout
        self.down = Coder.of_model(settings.of_downloads, settings, layout)
        self.up = Coder.of_model(settings.weights, settings, layout)
        self.are_lossy = not (self.down.is_exact and self.up.is_exact)
        self._plain = Coder(NO_CODEC, settings, ())

    def up_for(self, header: Weights) -> Coder:
        """A whole model is never rounded on its way up: nothing would make up for it."""
        return self._plain if self.are_lossy and header.version == WHOLE else self.up


class NodeSide:
    saved = ("version", "_merged", "_base", "_residual", "_pending")

    def __init__(self, coders: ModelCoders, accumulated: Collection[str]) -> None:
        """Only `accumulated` tensors get feedback: a control variate is replaced, not added to."""
        self.version, self._merged, self._coders = WHOLE, 0, coders
        floats = {name: s for name, s in coders.layout.items() if s.dtype.is_floating_point}
        self._base = {name: torch.zeros(s.shape, dtype=s.dtype) for name, s in floats.items()}
        self._residual = _zeros({n: t for n, t in self._base.items() if n in accumulated})
        self._pending = _zeros(self._residual)  # the residual, if the last upload is merged

    def downloaded(self, header: Weights, model: Tensors) -> None:
        if header.merged != self._merged:
            is_the_last = header.merged == self._merged + 1
            self._residual = self._pending if is_the_last else _zeros(self._residual)
        self.version, self._merged = header.version, header.merged
        self._base = {name: model[name].clone() for name in self._base}
        self._pending = _zeros(self._residual)

    def encode(self, update: Tensors) -> Tensors:
        change = {
            n: update[n].cpu() - base + self._residual.get(n, 0) for n, base in self._base.items()
        }
        parts = self._coders.up.encode(update | change)
        arriving = self._coders.up.decode(parts, self._coders.layout)
        self._pending = {name: change[name] - arriving[name] for name in self._residual}
        return parts

    def lose_base(self) -> None:
        """The server holds another model, so the next upload is whole and leaves nothing owed."""
        self.version, self._pending = WHOLE, _zeros(self._residual)


class ServerSide:
    saved = ("version", "_merged")

    def __init__(self, nodes: int) -> None:
        self.version, self._merged = 1, [0] * nodes

    def header_for(self, node: int) -> Weights:
        return Weights(version=self.version, merged=self._merged[node])

    def averaged(self, round_number: int, nodes: Iterable[int]) -> None:
        self.version = round_number + 1
        for node in nodes:
            self._merged[node] += 1


def added(model: Tensors, change: Tensors) -> Tensors:
    return {n: model[n] + t if t.is_floating_point() else t for n, t in change.items()}


def _zeros(like: Tensors) -> Tensors:
    return {name: torch.zeros_like(tensor) for name, tensor in like.items()}
