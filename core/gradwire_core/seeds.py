"""Named random streams, so that no choice depends on the order in which others were made."""

import hashlib

import numpy as np


def derive_seed(seed: int, purpose: str, *position: int) -> int:
    """A 63-bit seed for one purpose at one position, usually (node, round)."""
    name = "/".join([str(seed), purpose, *map(str, position)])
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) >> 1


def random_stream(seed: int, purpose: str, *position: int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, purpose, *position))
