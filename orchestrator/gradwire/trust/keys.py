"""The coordinator's identity, and the two tokens that it honours: the nodes' and the servers'."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_state_path

from gradwire_core.errors import InputError
from gradwire_core.frameworks import COORDINATOR, SERVERS
from gradwire_core.wire.tokens import Token, pin_of

KEYS_FILE = "coordinator.json"
NODE_TOKEN = Path("nodes", "token")
SERVER_TOKEN = Path("servers", "token")


@dataclass(frozen=True, repr=False)
class Keys:
    node_secret: str
    server_secret: str
    certificate: str = ""  # empty for a run on loopback, which has no TLS
    key: str = ""

    @classmethod
    def new(cls, *, tls: bool) -> "Keys":
        admitting = secrets.token_hex(16), secrets.token_hex(16)
        if not tls:
            return cls(*admitting)
        from gradwire.trust.certificates import Identity

        identity = Identity(COORDINATOR)
        return cls(*admitting, identity.certificate.decode(), identity.key.decode())

    @classmethod
    def kept_in(cls, folder: Path) -> "Keys":
        """Those in the folder, or new ones, which are then saved there beside their tokens."""
        try:
            if (folder / KEYS_FILE).exists():
                return cls(**json.loads((folder / KEYS_FILE).read_bytes()))
            keys = cls.new(tls=True)
            keys._save_in(folder)
        except OSError as error:
            raise InputError(f"cannot keep keys in {folder}: {error.strerror}") from None
        except (ValueError, TypeError):
            raise InputError(
                f"{folder / KEYS_FILE} is damaged: delete it to make new keys"
            ) from None
        return keys

    @staticmethod
    def stashed_for(run: Path) -> Path | None:
        """The folder with the keys of a run that was cut short."""
        return stash if ((stash := _stash_of(run)) / KEYS_FILE).exists() else None

    @contextmanager
    def stashed(self, run: Path) -> Iterator[None]:
        """Keep them while the run may be resumed, so that its nodes' token stays good."""
        with suppress(OSError):  # with no home to write to, a resumed run prints a new token
            self._save_in(_stash_of(run))
        try:
            yield
        except (KeyboardInterrupt, OSError):
            if not run.exists():
                shutil.rmtree(_stash_of(run), ignore_errors=True)
            raise
        shutil.rmtree(_stash_of(run), ignore_errors=True)

    def _save_in(self, folder: Path) -> None:
        _write_private(folder / NODE_TOKEN, self.node_token.reveal())
        _write_private(folder / SERVER_TOKEN, self.server_token.reveal())
        _write_private(folder / KEYS_FILE, json.dumps(asdict(self)))

    @property
    def node_token(self) -> Token:
        return Token(self.node_secret, self.certificate and pin_of(self.certificate))

    @property
    def server_token(self) -> Token:
        return Token(self.server_secret, self.node_token.pin)

    def token_for(self, name: str) -> Token:
        return self.server_token if name in SERVERS else self.node_token


def _stash_of(run: Path) -> Path:
    """Not in the run's folder, which people share."""
    digest = hashlib.sha256(os.fsencode(run.resolve())).hexdigest()
    return user_state_path("gradwire") / "keys" / digest[:16]


def _write_private(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")  # a participant may be waiting for the file
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        print(text, file=file)
    draft.replace(path)
