"""Where a split node stops computing. The back end runs the layers from there to the cut for it."""

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import nn

from gradwire_core.errors import InputError
from gradwire_core.schema.model import AUTO
from gradwire_core.tensors import layout_of, size_in_bytes

PROBE_ROWS = 4


class Place(NamedTuple):
    """After one of the front end's children."""

    name: str
    depth: int
    row_bytes: int
    obstacle: str | None  # why a node cannot hand off here


def handoff_depth(front: nn.Sequential, features: int, chosen: str | None, batch_size: int) -> int:
    if chosen is None:
        return len(front)
    places = places_in(front, features)
    if chosen == AUTO:
        return _cheapest(front, places, batch_size).depth
    if chosen not in (names := [place.name for place in places]):
        raise InputError(
            f"model.handoff: {chosen!r} is no layer in front of the cut; "
            f"choose one of {', '.join([*names, AUTO])}"
        )
    if obstacle := (place := places[names.index(chosen)]).obstacle:
        raise InputError(f"model.handoff={chosen}: {obstacle}")
    return place.depth


def places_in(front: nn.Sequential, features: int) -> list[Place]:
    """The last is the cut itself."""
    places: list[Place] = []
    for depth, (name, output, flaw) in enumerate(_rehearsal(front, features), start=1):
        if flaw:
            why = f"the back end cannot run {flaw} exactly. Hand off later, or cut earlier"
            places = [place._replace(obstacle=place.obstacle or why) for place in places]
        if isinstance(output, torch.Tensor) and output.is_floating_point():
            places.append(Place(name, depth, output[0].nbytes, None))
        else:
            places.append(Place(name, depth, 0, "only one floating tensor can be handed off"))
    return places


def hides_the_input(front: nn.Sequential, place: Place) -> bool:
    """Until a matrix has mixed the features, a tensor is the raw rows, at most rescaled."""
    return any(weight.ndim > 1 for weight in front[: place.depth].parameters())


def _cheapest(front: nn.Sequential, places: list[Place], batch_size: int) -> Place:
    def batch_bytes(place: Place) -> int:
        lent = size_in_bytes(layout_of(front[place.depth :].state_dict()))
        return batch_size * place.row_bytes + lent

    usable = [place for place in places if not place.obstacle and hides_the_input(front, place)]
    return min(reversed(usable), key=batch_bytes, default=places[-1])  # a tie goes to the latest


def _rehearsal(front: nn.Sequential, features: int) -> list[tuple[str, object, str | None]]:
    """Each child's output in training mode, and what in it depends on where it runs."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        return list(_run_children(deepcopy(front).cpu().train(), torch.randn(PROBE_ROWS, features)))


def _run_children(front: nn.Sequential, rows: object) -> Iterator[tuple[str, object, str | None]]:
    flaws: list[str] = []
    for path, layer in front.named_modules():
        _watch(layer, f"{path} ({type(layer).__name__})", flaws)
    for name, child in front._modules.items():
        assert child is not None
        flaws.clear()
        rows = child(rows)
        yield name, rows, next(iter(flaws), None)  # the innermost is the first to return


def _watch(layer: nn.Module, label: str, flaws: list[str]) -> None:
    def state() -> tuple[torch.Tensor, list[torch.Tensor]]:
        return torch.get_rng_state(), [buffer.clone() for buffer in layer.buffers(recurse=False)]

    def compare(*_: object) -> None:
        (dice, buffers), (dice_now, buffers_now) = before.pop(), state()
        if not dice.equal(dice_now):
            flaws.append(f"{label}, which draws random numbers,")
        if not all(map(torch.equal, buffers, buffers_now)):
            flaws.append(f"{label}, which keeps running statistics,")

    before: list[tuple[torch.Tensor, list[torch.Tensor]]] = []
    layer.register_forward_pre_hook(lambda *_: before.append(state()))
    layer.register_forward_hook(compare)
