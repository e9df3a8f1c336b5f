"""What an object must get back after a restart: the attributes that it lists in `saved`.

Each is a tensor, a number, another such object, or a list or dict of these. Their names, less any
leading underscore, are part of the checkpoint format.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import torch

from gradwire_core.errors import RunError
from gradwire_core.tensors import Tensors


def state_of(owner: object) -> Tensors:
    """A copy, on the CPU."""
    live = {path: torch.as_tensor(holder[key]).detach() for path, holder, key in _leaves(owner)}
    return {path: torch.empty(t.shape, dtype=t.dtype).copy_(t) for path, t in live.items()}


@torch.no_grad()
def restore(owner: object, state: Mapping[str, torch.Tensor | int]) -> None:
    leaves = list(_leaves(owner))
    tensors = {path: torch.as_tensor(value) for path, value in state.items()}
    shapes = {path: torch.as_tensor(holder[key]).shape for path, holder, key in leaves}
    if shapes != {path: tensor.shape for path, tensor in tensors.items()}:
        raise RunError("the saved state does not fit this participant")
    for path, holder, key in leaves:
        if isinstance(holder[key], torch.Tensor):
            holder[key].copy_(tensors[path])
        else:
            holder[key] = tensors[path].item()


def _leaves(owner: Any, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each one's path, and the container and key by which it is read and written."""
    holder: Any
    names: dict[str, Any]
    if isinstance(owner, list):
        holder, names = owner, {str(index): index for index in range(len(owner))}
    elif isinstance(owner, dict):
        holder, names = owner, {str(key): key for key in owner}
    else:
        holder, names = vars(owner), {name.lstrip("_"): name for name in owner.saved}
    for name, key in names.items():
        if isinstance(holder[key], torch.Tensor | int | float):
            yield prefix + name, holder, key
        elif holder[key] is not None:
            yield from _leaves(holder[key], f"{prefix}{name}/")
