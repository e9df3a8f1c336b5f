"""An output file that replaces nothing, and is never seen half written."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gradwire_core.errors import InputError


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yields a draft of the same name, which becomes `path` if all goes well."""
    _check_free(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        drafts = tempfile.TemporaryDirectory(prefix=".gradwire-", dir=path.parent)
    except OSError as error:
        raise InputError(f"--out: cannot write to {path}: {error.strerror}") from None
    with drafts as folder:
        yield Path(folder, path.name)
        _check_free(path)
        Path(folder, path.name).rename(path)


def _check_free(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten: choose another --out")
