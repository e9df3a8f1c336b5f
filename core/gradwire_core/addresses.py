"""HOST:PORT."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

from gradwire_core.errors import InputError

LOOPBACK = "127.0.0.1"
EVERYWHERE = "0.0.0.0"
DEFAULT_PORT = 7070
DEFAULT_LISTEN = f"{EVERYWHERE}:{DEFAULT_PORT}"

_ADDRESS = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):([0-9]{1,5})")


class Address(NamedTuple):
    host: str  # empty where the reader is to fill it in
    port: int

    @classmethod
    def parse(cls, text: str, subject: str = "the address") -> "Address":
        match = _ADDRESS.fullmatch(str(text))
        if not match or int(match[3]) > 65535:
            raise InputError(f"{subject} must be HOST:PORT, such as 127.0.0.1:7070, not {text!r}")
        return cls(match[1] or match[2], int(match[3]))

    def or_at(self, host: str) -> "Address":
        return Address(self.host or host, self.port)

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ip_address(self.host).is_loopback
        return self.host == "localhost"

    @property
    def is_wildcard(self) -> bool:
        return self.host in ("", EVERYWHERE, "::")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


ANY_LOOPBACK_PORT = Address(LOOPBACK, 0)


def cannot_listen(address: Address) -> str:
    return f"cannot listen on {address}: the port is taken, or the host is not this machine"
