"""`--listen`: edge machines that join once, and serve one run after another."""

from collections.abc import Sequence
from pathlib import Path

from gradwire.launch.edge import EdgeLauncher
from gradwire_core.addresses import Address
from gradwire_core.experiment import Experiment


class FleetLauncher(EdgeLauncher):
    def __init__(
        self, listen: Address, advertise: str | None, keys: Path | None, runs: Sequence[Experiment]
    ) -> None:
        super().__init__(listen, advertise, keys, start_servers=True)
        self._runs, self._has_invited = runs, False

    def _instructions(self, experiment: Experiment, coordinator: Address) -> str:
        """Once, for the most machines that any run needs."""
        if self._has_invited:
            return ""
        self._has_invited = True
        largest = max(self._runs, key=lambda run: run.node_count)
        text = super()._instructions(largest, coordinator).rstrip().removesuffix(" --supervise")
        kills = any("kill" in e.fault_modes(name) for e in self._runs for name in e.participants)
        return f"{text} --stay{' --supervise' * kills}\n"
