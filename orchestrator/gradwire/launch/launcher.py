"""What the orchestrator needs of whatever runs its participants."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol


class Launcher(Protocol):
    def start(self, names: Sequence[str], coordinator: str, secret: str, logs: Path) -> None:
        """Start participants that dial the coordinator's address."""

    def exited(self) -> dict[str, int]:
        """The exit status of each participant that is no longer running."""

    def stop(self) -> None:
        """End every participant. The launcher can then start another run."""
