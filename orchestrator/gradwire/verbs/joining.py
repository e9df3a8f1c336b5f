"""The verbs of an edge machine's operator, and of whoever hands out its token."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from gradwire.launch.restarting import is_supervised
from gradwire.settings.layers import Location
from gradwire.trust.keys import NODE_TOKEN, Keys
from gradwire_core.addresses import DEFAULT_PORT, Address
from gradwire_core.data.files import find_files
from gradwire_core.errors import InputError
from gradwire_core.node.invitation import Invitation
from gradwire_core.plugins import source_of
from gradwire_core.wire.tokens import Token

TOKEN_VARIABLE = "GRADWIRE_TOKEN"


def join(
    address: str,
    *,
    token: str | None = None,
    token_file: Location | None = None,
    data: Location | None = None,
    name: str = "",
    listen: str | None = None,
    advertise: str = "",
    metrics: str | None = None,
    allow_activations: bool = False,
    allow_plugins: Sequence[Location] = (),
    wait: float = Invitation.wait_seconds,
    stay: bool = False,
) -> None:
    """Take part in one run, or with `stay` in one after another, and return at the end.

    It sets torch's threads and seed, and tunes the allocator, so give it a process of its own.
    """
    if token and token_file:
        raise InputError("give either --token or --token-file")
    text = token or os.environ.get(TOKEN_VARIABLE, "")
    if not (text or token_file):
        raise InputError(
            f"a token is needed: pass --token or --token-file, or set {TOKEN_VARIABLE}"
        )
    has_port = re.search(r":\d*$", address)
    coordinator = Address.parse(address if has_port else f"{address}:{DEFAULT_PORT}")
    if not coordinator.host:
        raise InputError(f"{address} names no host")
    if not re.fullmatch(r"[\w.-]*|[0-9a-fA-F]*(:[0-9a-fA-F.]*){2,}", advertise):
        raise InputError(f"--advertise takes a host with no port, not {advertise}: see --listen")
    if token_file and Path(token_file).exists() and not Path(token_file).is_file():
        text, token_file = _read_once(Path(token_file)), None
    if data:
        find_files(Path(data))
    for file in allow_plugins:
        source_of(Path(file))
    invitation = Invitation(
        coordinator,
        Path(token_file) if token_file else Token.parse(text),
        name,
        listen=Address.parse(listen, "--listen") if listen else None,
        advertise=advertise,
        metrics=Address.parse(metrics, "--metrics") if metrics else None,
        data=Path(data) if data else None,
        allow_activations=allow_activations,
        wait_seconds=wait,
        stays=stay,
        plugins=tuple(Path(file).absolute() for file in allow_plugins),
        is_supervised=is_supervised(),
    )
    from gradwire.launch import participant

    participant.join(invitation)


def _read_once(pipe: Path) -> str:
    """A file is read at every attempt to dial, but a pipe would be empty the second time."""
    try:
        return pipe.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"--token-file: {error}") from None


def keys(folder: Location) -> Path:
    """Make keys for `serve` ahead of time, unless there are some. Returns the nodes' token file."""
    Keys.kept_in(Path(folder))
    return Path(folder, NODE_TOKEN)
