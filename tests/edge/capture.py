"""Write every packet on loopback to a file, until standard input closes."""

import os
import select
import socket
import sys
from pathlib import Path

EVERY_PROTOCOL = socket.htons(3)

with (
    socket.socket(socket.AF_PACKET, socket.SOCK_RAW, EVERY_PROTOCOL) as tap,
    Path(sys.argv[1]).open("wb") as file,
):
    tap.bind(("lo", 0))
    os.write(1, b"ready\n")
    while tap in select.select([tap, sys.stdin], [], [])[0]:
        file.write(tap.recv(1 << 17))
