"""An aggregation rule: each weight's median over the nodes."""

import torch


def median(models):
    """Each has `tensors`, a node's whole model by name, and that node's `rows` and `node`."""
    names = models[0].tensors
    return {n: torch.stack([m.tensors[n] for m in models]).median(0).values for n in names}
