"""X.509 certificates that name participants. All are PEM."""

from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gradwire_core.wire.credentials import DOMAIN

# Small boards often have no clock, and a key's life is bounded by deleting it, not by a date.
VALIDITY = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


class Identity:
    """A new key and its certificate, signed by `issuer` or else by itself."""

    def __init__(self, name: str, issuer: "Identity | None" = None) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        signer = issuer or self
        self.certificate: bytes = (
            x509.CertificateBuilder(
                signer._name,
                self._name,
                self._key.public_key(),
                x509.random_serial_number(),
                *VALIDITY,
            )
            .add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(name + DOMAIN)]), False)
            .sign(signer._key, hashes.SHA256())
            .public_bytes(serialization.Encoding.PEM)
        )
        self.key = self._key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
