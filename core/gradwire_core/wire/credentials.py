"""Who is calling, and the run's secret that admits them."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass, field

import grpc


@dataclass(frozen=True)
class Credentials:
    name: str
    secret: str = field(repr=False)

    def metadata(self) -> tuple[tuple[str, str], ...]:
        return ("authorization", f"Bearer {self.secret}"), ("gradwire-caller", self.name)

    def admit(self, context: grpc.ServicerContext, callers: Collection[str]) -> str:
        """The caller's name. A call without the secret is ended before any of it is read."""
        shown = {key: str(value) for key, value in context.invocation_metadata()}
        expected = f"Bearer {self.secret}".encode()
        if not hmac.compare_digest(shown.get("authorization", "").encode(), expected):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "this is not the run's secret")
        caller = shown.get("gradwire-caller", "")
        if caller not in callers:
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "no caller of that name is expected")
        return caller
