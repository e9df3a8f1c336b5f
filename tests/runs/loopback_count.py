"""Run inside a private network namespace: compare one run's bytes with the interface's counter."""

import json
import subprocess
import sys
from pathlib import Path

import gradwire

HEADERS = 52  # IPv4, and TCP with timestamps


def tcp_payload_on_loopback():
    [line] = [line for line in Path("/proc/net/dev").read_text().splitlines() if "lo:" in line]
    size, packets = map(int, line.split(":")[1].split()[:2])
    return size - HEADERS * packets


subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
summary = gradwire.run(*sys.argv[2:], out=sys.argv[1], quiet=True).summary
print(
    json.dumps(
        {
            "interface": tcp_payload_on_loopback() - summary["retransmitted_bytes"],
            "gradwire": summary["socket_bytes"] + summary["control_bytes"],
        }
    )
)
