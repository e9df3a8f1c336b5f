"""`export`: a testbed as the text of a file."""

from collections.abc import Callable, Mapping
from os import PathLike
from pkgutil import resolve_name
from typing import Any

from gradwire.settings.layers import Layers
from gradwire_core.errors import InputError

# Each takes the user's settings, of which there may be none, and the name of an image.
EXPORTS = {
    "compose": "gradwire.deploy.compose:export",
    "kubernetes": "gradwire.deploy.kubernetes:export",
}


def export(
    kind: str,
    *arguments: str | PathLike[str] | Mapping[str, Any],
    image: str | None = None,
    **settings: Any,
) -> str:
    """The arguments after `kind` are those of `run`. The text holds no secret."""
    if kind not in EXPORTS:
        raise InputError(f"export makes one of {', '.join(EXPORTS)}, not {kind}")
    render: Callable[[Layers, str | None], str] = resolve_name(EXPORTS[kind])
    return render(Layers.parse([*arguments, settings]), image)
