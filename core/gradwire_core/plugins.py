"""Users' own code, which a setting names as `file.py:name`."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from gradwire_core.errors import InputError


class PluginError(InputError):
    """A fault in a user's code."""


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
            names = get_close_matches(self.name, vars(sys.modules[key]), n=1)
            hint = "".join(f" (did you mean {name}?)" for name in names)
            raise InputError(f"{self.file} defines no {self.name}{hint}")
        return getattr(sys.modules[key], self.name)

    @contextmanager
    def blamed(self, doing: str = "") -> Iterator[None]:
        """What goes wrong in it is bad input, and the message names the line."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            raise self.fault(error, doing) from error

    def line_in(self, error: BaseException) -> int | None:
        frames = reversed(traceback.extract_tb(error.__traceback__))
        return next((frame.lineno for frame in frames if frame.filename == str(self.file)), None)

    def fault(self, error: Exception, doing: str = "") -> PluginError:
        line = self.line_in(error)
        where = str(self) + f", line {line}" * bool(line) + f", {doing}" * bool(doing)
        advice = ". A plug-in is one file, and imports only what is installed"
        cause = f"{type(error).__name__}: {error}{advice * isinstance(error, ImportError)}"
        return PluginError(f"{where}: {cause}")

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
