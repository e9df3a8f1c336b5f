"""An aggregation rule: each weight's median over the nodes."""

import torch


def median(updates):
    """Each update has `tensors`, by name, and its node's `rows` and `node` number."""
    names = updates[0].tensors
    return {n: torch.stack([u.tensors[n] for u in updates]).median(0).values for n in names}
