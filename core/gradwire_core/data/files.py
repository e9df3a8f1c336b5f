"""Finding the files that `data.path` names, and telling their contents apart."""

import glob
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from gradwire_core.data.blocks import in_parallel
from gradwire_core.errors import InputError

TABLE_NAME = r"(?![._~]|readme|licen[cs]e).*\.((csv|tsv|txt)(\.(gz|bz2|xz|zst))?|parquet|zip)"


def is_table(name: str) -> bool:
    """Whether a file in a folder or an archive is to be read, going by its name."""
    return bool(re.fullmatch(TABLE_NAME, PurePath(name).name.lower()))


def find_files(path: Path) -> list[Path]:
    """The file itself, the tables in a folder, or the matches of a glob, in order of name."""
    with reading(path):
        path = path.expanduser()
        if path.is_file():
            return [path]
        if path.is_dir():
            found = [file for file in path.iterdir() if is_table(file.name)]
            problem = f"the folder {path} holds no CSV, TSV or Parquet file"
        else:
            found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            problem = f"there is no file {path.absolute()}"
        if files := sorted(filter(Path.is_file, found), key=str):
            return files
    raise InputError(f"{problem}: set data.path to a file, a folder of files or a glob")


def digest(files: list[Path]) -> str:
    """The SHA-256 of a file. Of several, the SHA-256 of their hexadecimal digests in a row."""
    digests = "".join(in_parallel(_sha256, files))
    return digests if len(files) == 1 else hashlib.sha256(digests.encode()).hexdigest()


@contextmanager
def reading(name: Path | str, faults: tuple[type[Exception], ...] = (OSError,)) -> Iterator[None]:
    """Blame the input, by name, for what goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except faults as error:
        raise InputError(f"cannot read {name}: {error}") from error


def _sha256(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
