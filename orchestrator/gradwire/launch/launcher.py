"""What the orchestrator needs of whatever runs its participants."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

from gradwire.trust.keys import Keys
from gradwire_core.addresses import ANY_LOOPBACK_PORT, Address
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment

LAUNCHERS = {
    "local": "gradwire.launch.local:LocalLauncher",
    "docker": "gradwire.launch.docker:DockerLauncher",
    "kubernetes": "gradwire.launch.kubernetes:KubernetesLauncher",
}


@dataclass(frozen=True)
class Placement:
    """The user's choice of launcher, and its options."""

    on: str = "local"
    image: str | None = None
    advertise: str | None = None  # this machine, as participants can reach it


@dataclass(frozen=True)
class Venue:
    """Where the coordinator listens, and whom it admits."""

    keys: Keys
    bind: Address = ANY_LOOPBACK_PORT
    one_host: bool = False  # nodes find the servers at the host where they found the coordinator
    is_open: bool = False  # people start the nodes, and want to see who has come
    restarts: bool = False  # the launcher starts participants again when they die


class Launcher(Protocol):
    venue: Venue

    def check(self, experiment: Experiment) -> None:
        """Raise InputError for what cannot be done this way."""

    def start(self, experiment: Experiment, coordinator: Address, logs: Path) -> None:
        """Start participants that dial the coordinator, which is bound to that address."""

    def exited(self) -> list[str]:
        """The participants that are no longer running. It is asked until all have joined."""

    def revive(self, names: Collection[str]) -> list[str]:
        """Start again those of these that have died, if it can. Returns which."""

    def stop(self) -> None:
        """End every participant. The launcher can then start another run."""

    def close(self) -> None:
        """Leave nothing behind."""


def open_launcher(placement: Placement) -> Launcher:
    if placement.on not in LAUNCHERS:
        raise InputError(f"--on must be one of {', '.join(LAUNCHERS)}, not {placement.on}")
    make: Callable[[Placement], Launcher] = resolve_name(LAUNCHERS[placement.on])
    return make(placement)
