"""Users' own code, which a setting names as `file.py:name`."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from gradwire_core.errors import InputError


class Plugin(NamedTuple):
    file: Path
    name: str

    @classmethod
    def named_by(cls, text: object) -> "Plugin | None":
        match = re.fullmatch(r"(.+\.py):(\w+)", text) if isinstance(text, str) else None
        return cls(Path(match[1]), match[2]) if match else None

    def load(self) -> Any:
        source = source_of(self.file)
        key = f"gradwire_plugin_{hashlib.sha256(source).hexdigest()}"  # an edit makes a new module
        if key not in sys.modules:
            module = sys.modules[key] = ModuleType(key)
            module.__file__ = str(self.file)
            try:
                with self.blamed():
                    exec(compile(source, self.file, "exec"), vars(module))
            except BaseException:
                del sys.modules[key]
                raise
        if not hasattr(sys.modules[key], self.name):
            raise InputError(f"{self.file} defines no {self.name}")
        return getattr(sys.modules[key], self.name)

    @contextmanager
    def blamed(self, doing: str = "") -> Iterator[None]:
        """What goes wrong in it is bad input, and the message names the line."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {f.lineno}" for f in frames if f.filename == str(self.file)]
            where = f"{self}{''.join(lines[-1:])}{doing and f', {doing}'}"
            raise InputError(f"{where}: {type(error).__name__}: {error}") from error

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"


def source_of(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"the plug-in {file} cannot be read: {error.strerror}") from None


def sha256_of(file: Path) -> str:
    """Whatever the line endings, so that a copy from a checkout on Windows is the same file."""
    return hashlib.sha256(source_of(file).replace(b"\r\n", b"\n")).hexdigest()
