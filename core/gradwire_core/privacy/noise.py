"""Randomness that nobody can repeat. The run's seed is no use here: every participant knows it."""

import os

import numpy as np
import torch
from torch import Tensor

from gradwire_core.tensors import as_tensor


def secret_uniform(count: int) -> Tensor:
    """In (0, 1) and float64, from the operating system's cryptographic generator."""
    bits = as_tensor(os.urandom(8 * count)).view(torch.int64) & (2**52 - 1)
    return (bits.double() + 0.5) / 2**52


def secret_normal(like: Tensor) -> Tensor:
    """In float64, so that rounding a noisy sum to float32 hides the gaps between its values."""
    noise: Tensor = torch.special.ndtri(secret_uniform(like.numel()))
    return noise.view(like.shape).to(like.device)


def blurred(activations: Tensor, level: float) -> Tensor:
    """With Gaussian noise of `level` times their own standard deviation. It guarantees nothing."""
    if not level:
        return activations
    # A batch has millions, so this takes a fast generator with a secret seed.
    noise = torch.empty_like(activations, device="cpu", dtype=torch.float32)
    flat = noise.as_strided([noise.numel()], [1]).numpy()
    np.random.default_rng().standard_normal(dtype=np.float32, out=flat)
    spread = activations.detach().std(correction=0).item()
    return activations.add(noise.to(activations), alpha=level * spread)
