"""Every participant in a container of its own. The orchestrator stays on this machine."""

import secrets
import socket
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from gradwire.deploy import docker_sweeper
from gradwire.deploy.confinement import (
    allowing_plugins,
    check_fits_image,
    limits_of,
    plugins_inside,
)
from gradwire.deploy.docker_engine import count_cores, docker, provide_image
from gradwire.launch.launcher import Placement, Venue
from gradwire.trust.keys import Keys
from gradwire_core.addresses import EVERYWHERE, LOOPBACK, Address
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment

CONFINED = ["--read-only", "--tmpfs=/tmp", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
LIMIT_FLAGS = {"cpus": "--cpus", "mem_limit": "--memory", "memswap_limit": "--memory-swap"}
DESKTOP_HOST = "host.docker.internal"  # Docker Desktop forwards it to this machine's loopback


class DockerLauncher:
    def __init__(self, placement: Placement) -> None:
        self._placement, self._cores = placement, count_cores()
        self._network = f"gradwire-{secrets.token_hex(4)}"
        self._image = ""
        self._clients: dict[str, subprocess.Popen[bytes]] = {}  # `docker run`, by participant
        self._sweeper = subprocess.Popen(
            [sys.executable, "-I", docker_sweeper.__file__, self._network],
            stdin=subprocess.PIPE,
            start_new_session=True,  # it must outlive whatever ends the orchestrator
        )
        try:
            self._host, interface = self._make_network(placement.advertise)
            self.venue = Venue(Keys.new(tls=True), Address(interface, 0), restarts=True)
        except BaseException:
            self.close()
            raise

    def check(self, experiment: Experiment) -> None:
        check_fits_image(experiment)
        for name in experiment.participants:
            if (cpus := limits_of(experiment, name).get("cpus", 0)) > self._cores:
                raise InputError(f"limits.cpus={cpus:g}: Docker has only {self._cores} cores")
        self._image = self._image or provide_image(self._placement.image)

    def start(self, experiment: Experiment, coordinator: Address, logs: Path) -> None:
        self._logs, here = logs, coordinator._replace(host=self._host)
        self._commands = {n: self._command(experiment, n, here) for n in experiment.participants}
        for name in self._commands:
            self._run(name)

    def revive(self, names: Collection[str]) -> list[str]:
        dead = [name for name in self.exited() if name in names]
        for name in dead:
            self._run(name)
        return dead

    def exited(self) -> list[str]:
        return [name for name, client in self._clients.items() if client.poll() is not None]

    def stop(self) -> None:
        # Again and again, because a client may not have made its container yet.
        while len(self.exited()) < len(self._clients):
            docker_sweeper.remove_containers(self._network)
        self._clients.clear()

    def close(self) -> None:
        self._sweeper.communicate()

    def _run(self, name: str) -> None:
        with (self._logs / f"{name}.log").open("ab") as log:
            self._clients[name] = client = subprocess.Popen(
                self._commands[name],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        # Unlike an argument or a variable, this shows neither in `ps` nor in `docker inspect`.
        assert client.stdin
        with suppress(BrokenPipeError), client.stdin as pipe:
            pipe.write(self.venue.keys.token_for(name).reveal().encode())

    def _make_network(self, advertised: str | None) -> tuple[str, str]:
        """Returns this machine as the containers will dial it, and the address to listen on."""
        if advertised:
            if Address(advertised, 0).is_loopback:
                raise InputError(f"--advertise: in a container, {advertised} is that container")
            docker("network", "create", self._network)
            if advertised == DESKTOP_HOST:
                return advertised, LOOPBACK
            return advertised, advertised if _is_here(advertised) else EVERYWHERE
        docker("network", "create", "--internal", self._network)
        gateway = docker(
            "network", "inspect", "--format={{(index .IPAM.Config 0).Gateway}}", self._network
        )
        if not (gateway and _is_here(gateway)):
            raise InputError(
                "Docker's networks are not on this machine: pass --advertise with the address at "
                f"which containers can reach it. With Docker Desktop, that is {DESKTOP_HOST}"
            )
        return gateway, gateway

    def _command(self, experiment: Experiment, name: str, coordinator: Address) -> list[str]:
        network, limits = self._network, limits_of(experiment, name)
        return [
            *("docker", "run", "--rm", "--interactive", *CONFINED),
            "--init",  # a container's first process is deaf to signals from within
            *(f"--name={network}-{name}", f"--label={docker_sweeper.LABEL}={network}"),
            *(f"--network={network}", f"--network-alias={name}"),
            *(f"{LIMIT_FLAGS[key]}={limit}" for key, limit in limits.items()),
            *(_read_only(file, inside) for file, inside in plugins_inside(experiment).items()),
            *(self._image, "join", str(coordinator), f"--name={name}"),
            *allowing_plugins(experiment),
            *("--token-file=/dev/stdin", "--wait=60"),
            # From afar, all containers seem to dial from one address. So they go by their names.
            *([f"--advertise={name}"] if self._placement.advertise else []),
        ]


def _read_only(file: Path, inside: PurePosixPath) -> str:
    """Docker reads the option as a line of CSV."""
    fields = ["type=bind", f"source={file}", f"target={inside}", "readonly"]
    return "--mount=" + ",".join('"' + field.replace('"', '""') + '"' for field in fields)


def _is_here(host: str) -> bool:
    with suppress(OSError), socket.create_server((host, 0)):
        return True
    return False
