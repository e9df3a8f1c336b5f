"""Folders of arrays that are built once, found again by what they were made from, and evicted.

Whoever uses an entry holds a lease on it: a file lock, which the system releases if its holder
dies. An entry with a lease is never evicted.
"""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from gradwire_core.errors import InputError

# Raise this whenever the same input and settings would give other arrays.
FORMAT = 4
LIMIT_BYTES = 20 * 10**9
KEY_DIGITS = 24

T = TypeVar("T")


def cached(recipe: Any, build: Callable[[Path], None], load: Callable[[Path], T]) -> T:
    """Load the entry for a JSON-able recipe, which `build` writes first if there is none.

    The entry stays on disk for at least as long as the returned object lives.
    """
    text = json.dumps([FORMAT, recipe], sort_keys=True)
    key = hashlib.sha256(text.encode()).hexdigest()[:KEY_DIGITS]
    home = os.environ.get("GRADWIRE_CACHE") or platformdirs.user_cache_dir("gradwire")
    root = Path(home).expanduser().absolute() / "data"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(root / "eviction.lock"):
            lease = FileLock(root / f"{key}.{uuid.uuid4().hex}.lease", thread_local=False)
            lease.acquire()
        try:
            entry = _load_or_build(root / key, build, load)
        except BaseException:
            _release(lease)
            raise
    except OSError as error:
        raise InputError(
            f"cannot write to the cache {root} ({error.strerror or error}): "
            "set GRADWIRE_CACHE to a writable folder with room for the data"
        ) from error
    weakref.finalize(entry, _release, lease)
    return entry


def _load_or_build(folder: Path, build: Callable[[Path], None], load: Callable[[Path], T]) -> T:
    if folder.exists():
        try:
            os.utime(folder)
            return load(folder)
        except (FileNotFoundError, EOFError, ValueError):  # torn by a power cut, or by a cleaner
            shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{folder.name}.", dir=folder.parent) as draft:
        build(Path(draft))
        with suppress(OSError):  # Another run was first, with the same arrays.
            Path(draft).rename(folder)
    _evict(folder.parent)
    return load(folder)


def _evict(root: Path) -> None:
    """Remove abandoned drafts, and the least recently used entries until the rest fit."""
    with FileLock(root / "eviction.lock"):
        # By name, because GRADWIRE_CACHE may be a folder whose `data` holds the user's own files.
        ours = list(root.glob("[0-9a-f]" * KEY_DIGITS + "*"))
        leased = {_key(path) for path in ours if path.suffix == ".lease" and _is_held(path)}
        folders = [path for path in ours if path.is_dir() and len(_key(path)) == KEY_DIGITS]
        idle = [folder for folder in folders if _key(folder) not in leased]
        sizes = {folder: _size(folder) for folder in folders if not folder.suffix}
        for folder in sorted(idle, key=lambda folder: folder.stat().st_mtime_ns):
            if folder not in sizes or sum(sizes.values()) > LIMIT_BYTES:
                sizes.pop(folder, None)
                shutil.rmtree(folder, ignore_errors=True)


def _key(path: Path) -> str:
    return path.name.partition(".")[0]


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())


def _is_held(lease: Path) -> bool:
    lock = FileLock(lease)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return True
    _release(lock)
    return False


def _release(lease: BaseFileLock) -> None:
    lease.release()
    with suppress(OSError):
        Path(lease.lock_file).unlink()
