"""What a participant shows to others, and how it knows who is calling."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass, field

import grpc

# Certificates name participants, not hosts, so addresses and NAT do not matter.
DOMAIN = ".gradwire.invalid"


@dataclass(frozen=True)
class Credentials:
    """With no certificates there is no TLS, and then only loopback may be used. All are PEM."""

    name: str
    secret: str = field(repr=False)
    authority: bytes = b""  # whoever is at the other end must have a certificate from it
    certificate: bytes = b""
    key: bytes = field(default=b"", repr=False)

    def metadata(self) -> tuple[tuple[str, str], ...]:
        return ("authorization", f"Bearer {self.secret}"), ("gradwire-caller", self.name)

    def for_channel(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(
            self.authority, self.key or None, self.certificate or None
        )

    def for_server(self) -> grpc.ServerCredentials:
        pair = (self.key, self.certificate)
        return grpc.ssl_server_credentials([pair], self.authority or None, bool(self.authority))

    def admit(self, context: grpc.ServicerContext, callers: Collection[str]) -> str:
        """The caller's name. Any other call is ended before any of it is read."""
        if not shows_secret(context, self.secret):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "this is not the run's secret")
        caller = _shown(context, "gradwire-caller")
        if caller not in callers:
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "no caller of that name is expected")
        if self.authority:
            certified = context.auth_context()["x509_subject_alternative_name"]
            if f"{caller}{DOMAIN}".encode() not in certified:
                context.abort(grpc.StatusCode.PERMISSION_DENIED, f"the caller is not {caller}")
        return caller


def shows_secret(context: grpc.ServicerContext, secret: str) -> bool:
    shown = _shown(context, "authorization")
    return hmac.compare_digest(shown.encode(), f"Bearer {secret}".encode())


def _shown(context: grpc.ServicerContext, key: str) -> str:
    return next((str(value) for name, value in context.invocation_metadata() if name == key), "")
