"""Faster ways to compute some common layers on the CPU, in float32."""

from importlib import import_module

from gradwire_core.models.kernels.matching import accelerate

__all__ = ["accelerate", "warm_up"]


def warm_up() -> None:
    """Load the numba loops now, rather than at the first convolution. Starts no threads."""
    import_module("gradwire_core.models.kernels.loops")
