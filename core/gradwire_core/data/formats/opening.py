"""From a file, compressed or not, to its sources."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa

from gradwire_core.data.files import FORMATS, is_table, reading
from gradwire_core.data.formats.layout import HEAD_BYTES, Headers, as_text, find_layout
from gradwire_core.data.formats.source import Opener, Source
from gradwire_core.data.formats.text import TextSource
from gradwire_core.data.formats.zeek import ZeekSource
from gradwire_core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# How libraries report a damaged file.
FAULTS = (
    OSError,
    pa.ArrowException,
    EOFError,
    UnicodeDecodeError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
)
DECOMPRESSORS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, _: io.BufferedReader(pa.input_stream(path, "zstd")),
}


def open_sources(path: Path, headers: Headers) -> list[Source]:
    """The tables in a file: one, unless it is a zip archive."""
    openers: dict[str, Opener] = {str(path): partial(_open_file, path)}
    if path.suffix.lower() == ".zip":
        with reading(path, FAULTS), zipfile.ZipFile(path) as archive:
            members = sorted(filter(is_table, archive.namelist()))
            if not members:
                raise InputError(f"it holds no {FORMATS}")
        openers = {f"{path}/{name}": partial(_open_member, path, name) for name in members}
    return [_source(name, opener, headers) for name, opener in openers.items()]


def open_frame(frame: "pd.DataFrame") -> Source:
    from gradwire_core.data.formats.typed import FrameSource

    with reading("the frame", FAULTS):
        return FrameSource("the frame", frame)


def _source(name: str, opener: Opener, headers: Headers) -> Source:
    with reading(name, FAULTS):
        with opener() as stream:
            head = stream.read(HEAD_BYTES)
        start, suffixes = as_text(head[:100]).lstrip(), PurePath(name.lower()).suffixes
        # Delimited text need not wait for the imports of the typed formats.
        if suffixes[-1:] == [".parquet"]:
            from gradwire_core.data.formats.typed import ParquetSource

            return ParquetSource(name, opener)
        if re.match(r'(\[\s*)?\{\s*"', start) or {".jsonl", ".ndjson"} & {*suffixes[-2:]}:
            from gradwire_core.data.formats.typed import JsonLinesSource

            return JsonLinesSource(name, opener, head)
        if start.startswith("#separator"):
            return ZeekSource(name, opener, head)
        return TextSource(name, opener, find_layout(head, headers))


def _open_file(path: Path) -> IO[bytes]:
    stream: IO[bytes] = DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb")
    return stream


def _open_member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # The file stays open until the member is closed.
        return archive.open(name)
