"""Finding the coordinator, which may not be up yet, and making sure that it is the right one."""

import logging
import socket
import ssl
import time

from gradwire_core.addresses import Address
from gradwire_core.errors import InputError, RunError
from gradwire_core.frameworks import COORDINATOR
from gradwire_core.node.invitation import Invitation
from gradwire_core.wire.credentials import Credentials
from gradwire_core.wire.endpoint import Endpoint
from gradwire_core.wire.tokens import Token, pin_of

RETRY_SECONDS = 0.5
SILENT_SECONDS = 30  # until it counts as lost; a run's own timeout is not known yet

log = logging.getLogger(__name__)


class NoCoordinatorError(RunError):
    """It did not come, or come back, in time."""


def control_plane(invitation: Invitation) -> Endpoint:
    token = invitation.token
    if isinstance(token, Token) and not token.pin:
        # No heartbeat from this end: Ctrl-Z on a local run must not end it.
        endpoint = Endpoint(Credentials("", token.secret))
    else:
        endpoint = Endpoint(_recognise(invitation), timeout=SILENT_SECONDS)
    endpoint.addresses[COORDINATOR] = invitation.coordinator
    return endpoint


def _recognise(invitation: Invitation) -> Credentials:
    """The secret goes nowhere until the certificate has matched the token's pin."""
    address = invitation.coordinator
    deadline, complaint = time.monotonic() + invitation.wait_seconds, ""
    while True:
        try:
            certificate = _certificate_at(address)
            token = invitation.token
            token = token if isinstance(token, Token) else Token.parse(token.read_text("utf-8-sig"))
        except (OSError, UnicodeError) as error:
            if time.monotonic() > deadline:
                raise NoCoordinatorError(f"gave up waiting for {address}: {error}") from None
            if complaint != (complaint := str(error)):
                log.info("waiting for %s: %s", address, complaint)
            time.sleep(RETRY_SECONDS)
            continue
        if pin_of(certificate) != token.pin:
            raise InputError(
                f"{address} is not the coordinator that made this token: "
                "check the address, or copy its current token"
            )
        return Credentials("", token.secret, authority=certificate.encode())


def _certificate_at(address: Address) -> str:
    """Names no host, because gRPC logs an error for each name that is not in its certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # the pin decides
    with context.wrap_socket(socket.create_connection(address, timeout=10)) as connection:
        return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True) or b"")
