"""Hosts made of network namespaces. They reach each other, and nothing else."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

UNSHARE = ["unshare", "--net", "--map-root-user"]


def require_namespaces(*tools):
    missing = [tool for tool in ("unshare", "nsenter", "ip", *tools) if not shutil.which(tool)]
    if missing or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip(f"needs {', '.join(missing) or 'the right to make network namespaces'}")


class Host:
    def __init__(self, stack, unshare=UNSHARE):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = stack.enter_context(subprocess.Popen([*unshare, "sh", "-c", "echo; cat"], **pipes))
        holder.stdout.readline()
        self._stack, self.pid = stack, holder.pid
        self.prefix = [
            "nsenter",
            f"--target={holder.pid}",
            "--user",
            "--net",
            "--preserve-credentials",
        ]
        self.shell("ip link set lo up")

    def another(self):
        return Host(self._stack, [*self.prefix, "unshare", "--net"])

    def shell(self, *lines):
        return subprocess.check_output([*self.prefix, "sh", "-ec", "\n".join(lines)], text=True)

    def plug(self, switch, bridge, address):
        """Give this host an eth0 on one of `switch`'s bridges, which is also its gateway."""
        port = f"port{self.pid}"
        switch.shell(
            f"ip link add {port} type veth peer name eth0 netns {self.pid}",
            f"ip link set {port} master {bridge} up",
        )
        self.shell(
            f"ip address add {address}/24 dev eth0",
            "ip link set eth0 up",
            f"ip route add default via {address.rpartition('.')[0]}.254",
        )

    def tcp_payload_received(self):
        """By the interfaces' own counters, less IPv4 and TCP headers with timestamps."""
        total = 0
        for line in self.shell("cat /proc/net/dev").splitlines():
            name, _, counters = line.partition(":")
            if headers := {"lo": 52, "eth0": 14 + 52}.get(name.strip()):
                size, packets = map(int, counters.split()[:2])
                total += size - headers * packets
        return total


@contextmanager
def private_host(*tools):
    require_namespaces(*tools)
    with ExitStack() as stack:
        yield Host(stack)
