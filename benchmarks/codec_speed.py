"""Each codec's gigabytes of float32 a second, on one thread."""

import json
from typing import Any

import torch

from gradwire_core import catalog, linux
from gradwire_core.learning.learner import torch_threads
from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.tensors import layout_of
from gradwire_core.wire.codecs.coder import Coder
from harness import median_cpu_seconds


def measure() -> dict[str, Any]:
    linux.keep_freed_memory()  # as every participant does
    torch.manual_seed(0)
    tensors = {
        "a hand-off, 0.13 MB": torch.randn(256, 128),
        "a batch at conv1, 16.5 MB": torch.randn(256, 126, 128).relu().transpose(1, 2),
        "sparse gradients, 4 MB": torch.randn(1 << 20) * (torch.rand(1 << 20) < 0.1),
        "weights, 100 MB": torch.randn(5003, 4999),
    }
    with torch_threads(1):
        return {
            name: {label: _speeds(name, tensor) for label, tensor in tensors.items()}
            for name in catalog.CODECS
            if name != catalog.NO_CODEC
        }


def _speeds(name: str, tensor: torch.Tensor) -> dict[str, float]:
    coder, sent = Coder(name, CompressionSettings(), ["x"]), {"x": tensor}
    parts = coder.encode(sent)
    return {
        "encode_gb_s": tensor.nbytes / 1e9 / median_cpu_seconds(lambda: coder.encode(sent)),
        "decode_gb_s": tensor.nbytes
        / 1e9
        / median_cpu_seconds(lambda: coder.decode(parts, layout_of(sent))),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
