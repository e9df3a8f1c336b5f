"""What admits each participant to the training plane, for one run only."""

import secrets
from collections.abc import Iterable

from gradwire_proto.control_pb2 import Permit


def issue_permits(names: Iterable[str], *, tls: bool) -> dict[str, Permit]:
    secret = secrets.token_hex(16)
    if not tls:
        return dict.fromkeys(names, Permit(secret=secret))
    from gradwire.trust.certificates import Identity

    authority = Identity("authority")  # its key is forgotten once these are signed
    identities = {name: Identity(name, authority) for name in names}
    return {
        name: Permit(
            secret=secret, authority=authority.certificate, certificate=own.certificate, key=own.key
        )
        for name, own in identities.items()
    }
