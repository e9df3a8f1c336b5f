"""A join token: a secret that admits its holder, and a pin by which it knows the coordinator."""

import hashlib
import re
import ssl
from dataclasses import dataclass, field

from gradwire_core.errors import InputError


@dataclass(frozen=True)
class Token:
    secret: str = field(repr=False)
    pin: str = ""  # empty in a local run, which has no TLS

    @classmethod
    def parse(cls, text: str) -> "Token":
        match = re.fullmatch(r"gw1-([0-9a-f]{32})-([0-9a-f]{32})", text.strip())
        if not match:
            raise InputError("that is not a join token: copy all of it, from gw1- to its end")
        return cls(match[1], match[2])

    def reveal(self) -> str:
        return f"gw1-{self.secret}-{self.pin}"


def pin_of(certificate: str) -> str:
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()[:32]
