"""A codec: one byte a number, and a scale for each tensor."""

import torch


class EightBits:
    def encode(self, tensor):
        scale = tensor.abs().max().clamp(min=1e-30) / 127
        return {"values": (tensor / scale).round().to(torch.int8), "scale": scale}

    def decode(self, parts, shape):
        return parts["values"].reshape(shape) * parts["scale"]
