"""Reading what a release has stored, which may be damaged or from a later one."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from gradwire.results import folders
from gradwire_core.errors import InputError

_SIGNS_OF_DAMAGE = (
    *(ValueError, TypeError, AttributeError, IndexError, ArithmeticError, RecursionError),
    *(csv.Error, yaml.YAMLError),
)
_IN_EVERY_SUMMARY = {
    *("status", "framework", "nodes", "rounds", "rounds_to_target", "accuracy", "macro_f1"),
    *("commonest_class", "per_class", "socket_bytes", "backend_flops", "model", "data"),
}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blames the file for what goes wrong in making sense of it."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from error
    except _SIGNS_OF_DAMAGE as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path} is damaged: {' '.join(str(error).split())}") from error


def read_versioned(path: Path, latest: int = folders.FORMAT) -> dict[str, Any]:
    with reading(path):
        content: dict[str, Any] = json.loads(path.read_bytes())
        if content["format"] > latest:
            raise InputError(f"{path} was written by a later gradwire: upgrade to read it")
    return content


def read_summary(run: Path) -> dict[str, Any]:
    summary = read_versioned(path := run / folders.SUMMARY)
    if lacking := _IN_EVERY_SUMMARY - summary.keys():
        raise InputError(f"{path} is damaged: it lacks {min(lacking)!r}")
    return summary
