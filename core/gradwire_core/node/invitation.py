"""What a participant is told by whoever starts it: a launcher, or an edge machine's operator."""

from dataclasses import dataclass
from pathlib import Path

from gradwire_core.addresses import Address
from gradwire_core.wire.tokens import Token


@dataclass(frozen=True)
class Invitation:
    coordinator: Address
    token: Token | Path  # a file may appear later, and is read at every attempt to dial
    name: str = ""
    listen: Address | None = None
    advertise: str = ""
    metrics: Address | None = None
    data: Path | None = None
    allow_activations: bool = False
    shares_disk: bool = False
    wait_seconds: float = 600
    stays: bool = False  # for one run after another
    is_supervised: bool = False  # something starts it again if it is killed
    plugins: tuple[Path, ...] = ()  # the only files that it may import for a run
