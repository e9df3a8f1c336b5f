"""Every participant as a process on this machine, on loopback."""

from pathlib import Path

from gradwire.launch.forks import Forks
from gradwire.launch.launcher import Placement, Venue
from gradwire.trust.keys import Keys
from gradwire_core import catalog, linux
from gradwire_core.addresses import Address
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.node.invitation import Invitation
from gradwire_core.schema.machine import LimitSettings

WAIT_SECONDS = 2  # a coordinator on this machine that does not answer is gone for good


class LocalLauncher(Forks):
    def __init__(self, placement: Placement) -> None:
        if placement != Placement():
            raise InputError("--image and --advertise need --on docker or --on kubernetes")
        super().__init__()
        self.venue = Venue(Keys.new(tls=False), restarts=True)

    def check(self, experiment: Experiment) -> None:
        from gradwire_core.learning.learner import check_device

        if experiment.limits != LimitSettings():
            raise InputError("limits need containers: add --on docker, or leave them out")
        for name in experiment.participants:
            check_device(experiment, name)
            if not linux.AVAILABLE and (modes := experiment.fault_modes(name) - {"kill"}):
                raise InputError(f"a scheduled {min(modes)} needs Linux: add --on docker")

    def start(self, experiment: Experiment, coordinator: Address, logs: Path) -> None:
        invitations = [
            Invitation(
                coordinator,
                self.venue.keys.token_for(name),
                name,
                shares_disk=True,
                wait_seconds=WAIT_SECONDS,
                plugins=tuple(experiment.plugin_files()),
            )
            for name in experiment.participants
        ]
        if modules := _slow_imports(experiment):
            self.preload(modules)
        self.fork(invitations, logs)


def _slow_imports(experiment: Experiment) -> list[str]:
    """Those that only some runs need."""
    codecs = filter(None, map(catalog.CODECS.get, experiment.compression.codecs))
    private = ["gradwire_core.privacy.dpsgd"] * experiment.is_private
    return [entry.partition(":")[0] for entry in codecs] + private
