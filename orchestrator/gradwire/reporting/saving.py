"""Writes a report's files, and never over one that a user made or changed."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path

from gradwire.results import durable
from gradwire.words import listed
from gradwire_core.errors import InputError

LEDGER = ".written"
_OUR_PAGE = b"<title>gradwire: "

_log = logging.getLogger(__name__)


def check_page_is_ours(path: Path) -> None:
    if path.exists() and not (path.is_file() and _OUR_PAGE in path.read_bytes()[:1024]):
        raise InputError(f"{path} is not gradwire's, and is never overwritten: move it away")


def save_all(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Only the files that a ledger of hashes shows to be as we left them are replaced or go."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is in the way of the report's files: move it away")
    folder.mkdir(exist_ok=True)
    ledger = folder / LEDGER
    written = set(ledger.read_text("utf-8").splitlines()) if ledger.exists() else set()

    def is_ours(path: Path) -> bool:
        return path.is_file() and _entry(path.name, path.read_bytes()) in written

    stale = {path.name for path in folder.iterdir() if is_ours(path)}
    current, kept = [], []
    with ledger.open("a", encoding="utf-8") as journal:
        for name, content in files:
            if name not in stale and (folder / name).exists():
                kept.append(name)
                continue
            current.append(_entry(name, content))
            print(current[-1], file=journal, flush=True)  # first, in case we are killed
            durable.replace(folder / name, content)
            stale.discard(name)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    durable.replace(ledger, "".join(f"{entry}\n" for entry in current).encode())
    if kept:
        _log.warning(
            "gradwire: kept your own %s in %s, which may be out of date", listed(kept), folder
        )


def _entry(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"
