"""Finding the files that `data.path` names, and telling their contents apart."""

import glob
import hashlib
import os.path
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple

from gradwire_core.data.blocks import in_parallel
from gradwire_core.errors import InputError

FORMATS = "CSV, TSV, Parquet or JSON-lines file, and no Zeek conn.log"
TABLE_NAME = (
    r"(?![._~]|readme|licen[cs]e)"
    r"((.*\.(csv|tsv|txt|jsonl|ndjson)|conn.*\.log(\.labeled)?)(\.(gz|bz2|xz|zst))?"
    r"|.*\.(parquet|zip))"
)
# What NSL-KDD and UNSW-NB15 ship beside their rows.
DESCRIPTIONS = r"(field names|(nusw|unsw)-nb15_(features|gt|list_events))\.csv"
EXCERPTS = r"kddtest-21\..*"


class Inputs(NamedTuple):
    """The files of a run."""

    training: list[Path]
    test: list[Path]

    def describe(self, path: Path) -> str:
        tested = ", ".join(file.name for file in self.test[:3]) + ", ..." * (len(self.test) > 3)
        return f"{path} (testing on {tested})" if tested else str(path)

    def digest(self) -> str:
        if not self.test:
            return _digest(self.training)
        return hashlib.sha256(f"{_digest(self.training)} {_digest(self.test)}".encode()).hexdigest()


def find_inputs(path: Path, test_path: Path | None) -> Inputs:
    """A folder whose files are named for training and for testing needs no `test_path`."""
    files = find_files(path)
    if test_path:
        test = find_files(test_path, "data.test_path")
    elif _expanded(path).is_dir() and any(_purpose(file) == "train" for file in files):
        test = [file for file in files if _purpose(file) == "test"]
    else:
        test = []
    tested = {file.resolve() for file in test}
    if training := [file for file in files if file.resolve() not in tested]:
        return Inputs(training, test)
    raise InputError("data.test_path names every file of data.path: leave some to train on")


def _purpose(file: Path) -> str | None:
    words = set(re.findall(r"train|(?<!la)test", file.name.lower()))
    return words.pop() if len(words) == 1 else None


def is_table(name: str) -> bool:
    """Whether a file in a folder or an archive is to be read, going by its name."""
    name = PurePath(name).name.lower()
    return bool(
        re.fullmatch(TABLE_NAME, name) and not re.fullmatch(f"{DESCRIPTIONS}|{EXCERPTS}", name)
    )


def find_files(path: Path, setting: str = "data.path") -> list[Path]:
    """The file itself, the tables in a folder, or the matches of a glob, in order of name."""
    with reading(path):
        path = _expanded(path)
        if path.is_file():
            if re.fullmatch(DESCRIPTIONS, path.name.lower()):
                raise InputError(
                    "it describes a data set, with a list of field names or events, and holds none "
                    f"of its rows: set {setting} to the folder that it is in"
                )
            return [path]
        if path.is_dir():
            found = [file for file in path.iterdir() if is_table(file.name)]
            problem = f"the folder {path} holds no {FORMATS}"
        else:
            found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            problem = f"there is no file {path.absolute()}"
        if files := sorted(filter(Path.is_file, found), key=str):
            return files
    raise InputError(f"{problem}: set {setting} to a file, a folder of files or a glob")


def _expanded(path: Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  Path's own raises for `~draft.csv`


def _digest(files: list[Path]) -> str:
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
