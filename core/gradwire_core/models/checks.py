"""What a model must be like to train here. The messages are for whoever wrote it."""

import torch
from torch import nn

from gradwire_core.errors import InputError
from gradwire_core.tensors import are_finite


def check_answers(name: str, logits: object, rows: int, classes: int) -> None:
    shape = tuple(logits.shape) if isinstance(logits, torch.Tensor) else type(logits).__name__
    if shape != (rows, classes) and (shape, classes) != ((rows, 1), 2):
        raise InputError(
            f"{name} must give one logit for each class, so ({rows}, {classes}) for {rows} rows, "
            f"but it gives {shape}"
        )


def check_state(name: str, whole: nn.Sequential) -> None:
    if not trained(whole):
        raise InputError(f"{name} has no parameter to train")
    if not are_finite(whole.state_dict()):
        raise InputError(
            f"{name} starts with nan or infinity. Register a mask with persistent=False"
        )


def cuts_of(whole: nn.Sequential) -> dict[str, int]:
    """The depth of each child after which both sides have parameters, and share none."""
    cuts = {}
    for depth, name in enumerate(whole._modules, start=1):  # named_children omits a repeated one
        front, back = trained(whole[:depth]), trained(whole[depth:])
        if front and back and front.isdisjoint(back):
            cuts[name] = depth
    return cuts


def trained(layers: nn.Module) -> set[int]:
    """The identities of its parameters that learn."""
    return {id(parameter) for parameter in layers.parameters() if parameter.requires_grad}
