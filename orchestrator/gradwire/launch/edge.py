"""Nodes that others start, on their own machines. The servers run here, on the next two ports."""

import shlex
import socket
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from gradwire.launch.forks import Forks
from gradwire.launch.launcher import Venue
from gradwire.trust.keys import NODE_TOKEN, Keys
from gradwire.words import counted
from gradwire_core.addresses import LOOPBACK, Address, cannot_listen
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import COORDINATOR, SERVERS
from gradwire_core.node.invitation import Invitation


class EdgeLauncher:
    def __init__(
        self,
        listen: Address,
        advertise: str | None,
        keys: Path | None,
        start_servers: bool,
        runs: Sequence[Experiment],
        stay: bool = False,
    ) -> None:
        """Machines are invited once, for all of `runs`."""
        if not 0 < listen.port <= 65535 - len(SERVERS):
            raise InputError("--listen needs a port from 1 to 65533: the next two are used as well")
        if not (start_servers or keys):
            raise InputError("--no-servers needs --keys, where the servers will find their token")
        chosen = Keys.kept_in(keys) if keys else Keys.new(tls=True)
        self.venue = Venue(chosen, listen, one_host=start_servers or bool(advertise), is_open=True)
        self._host = advertise or (socket.gethostname() if listen.is_wildcard else listen.host)
        self._keys_folder, self._runs, self._stay = keys, runs, stay
        self._has_invited = False
        self._ports = {name: listen.port + n for n, name in enumerate(SERVERS, start=1)}
        for port in [listen.port, *self._ports.values()] if start_servers else []:
            _check_free(listen._replace(port=port))
        self._forks = Forks() if start_servers else None

    def check(self, experiment: Experiment) -> None:
        """Each participant checks its own device, and limits are for whoever starts it."""

    def start(self, experiment: Experiment, coordinator: Address, logs: Path) -> None:
        keys, port, ports = self.venue.keys, coordinator.port, self._ports
        if self._forks:
            here = Address(LOOPBACK, port) if coordinator.is_wildcard else coordinator
            servers = [
                Invitation(
                    here,
                    keys.server_token,
                    name,
                    coordinator._replace(port=ports[name]),
                    is_supervised=True,
                    plugins=tuple(experiment.plugin_files()),
                )
                for name in experiment.parts.servers
            ]
            self._forks.fork(servers, logs)
        if not self._has_invited:
            self._has_invited = True
            print(self._instructions(coordinator), flush=True)

    def exited(self) -> list[str]:
        return self._forks.exited() if self._forks else []

    def revive(self, names: Collection[str]) -> list[str]:
        return self._forks.revive(names) if self._forks else []

    def stop(self) -> None:
        if self._forks:
            self._forks.stop()

    def close(self) -> None:
        if self._forks:
            self._forks.close()

    def _instructions(self, coordinator: Address) -> str:
        if not self.venue.one_host:  # a standing testbed, whose containers know what to do
            return f"Listening on {coordinator} with TLS, for the tokens in {self._keys_folder}"
        ports = {COORDINATOR: coordinator.port} | self._ports
        machines = counted(max(run.node_count for run in self._runs), "edge machine")
        command = ["gradwire", "join", str(Address(self._host, coordinator.port)), *self._options()]
        return (
            f"Listening on {coordinator.host} with TLS. Ports: "
            + ", ".join(f"{name} {number}" for name, number in ports.items())
            + f"\nOn each of {machines}, run this"
            + (", with a copy of the token file:" if self._keys_folder else ":")
            + f"\n\n    {shlex.join(command)}\n"
        )

    def _options(self) -> Iterator[str]:
        if self._keys_folder:  # kept keys are not printed, because this may be a container's log
            yield from ("--token-file", str(self._keys_folder / NODE_TOKEN))
        else:
            yield from ("--token", self.venue.keys.node_token.reveal())
        if self._stay:
            yield "--stay"
        if any("kill" in run.fault_modes(name) for run in self._runs for name in run.participants):
            yield "--supervise"
        files = (file for run in self._runs for file in run.plugin_files(of_participants=True))
        for file in dict.fromkeys(files):
            yield from ("--allow-plugin", file.name)


def _check_free(address: Address) -> None:
    """The servers listen only once everyone has joined, which would be late to find out."""
    try:
        socket.create_server(
            address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET
        ).close()
    except OSError:
        raise InputError(cannot_listen(address)) from None
