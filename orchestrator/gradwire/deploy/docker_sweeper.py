"""Removes a launcher's containers and network when its pipe closes, however the launcher ended.

It runs as a script, and imports nothing of gradwire's, so that it is ready at once.
"""

import subprocess
import sys

LABEL = "gradwire.network"
ATTEMPTS = 20


def remove_containers(network: str) -> None:
    if containers := _docker("ps", "--all", "--quiet", f"--filter=label={LABEL}={network}"):
        _docker("rm", "--force", *containers)


def sweep(network: str) -> None:
    """A container that was just starting holds the network. Once that is gone, none can start."""
    for _ in range(ATTEMPTS):
        _docker("network", "rm", network)
        remove_containers(network)
        if not _docker("network", "ls", "--quiet", f"--filter=name={network}"):
            return
    sys.exit(f"gradwire: Docker would not remove the network {network}")


def _docker(*arguments: str) -> list[str]:
    return subprocess.run(["docker", *arguments], capture_output=True, text=True).stdout.split()


if __name__ == "__main__":
    sys.stdin.read()
    sweep(sys.argv[1])
