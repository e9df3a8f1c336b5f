"""Faster ways to compute some common layers on the CPU, in float32."""

from gradwire_core.models.kernels.loader import warm_up
from gradwire_core.models.kernels.matching import accelerate

__all__ = ["accelerate", "warm_up"]
