"""The checkpoint/ folder: a file for each part, and commit.json, which alone makes them count."""

from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from gradwire.results import durable, folders
from gradwire_core.errors import InputError

FORMAT = 1
COMMIT = "commit.json"


class Commit(BaseModel, frozen=True):
    format: int = FORMAT
    round: int = 0
    data_sha256: str = ""
    seats: dict[str, tuple[str, str]] = {}  # each place's holder: its name, and its file's hash
    parts: dict[str, str] = {}  # each one's file. One that has not changed may be from earlier
    lengths: dict[str, int] = {}  # of the tables, in bytes
    planner: dict[str, int] = {}
    kept: dict[str, Any] | None = None  # under `train.patience`, the best round and its scores
    undone: list[int] = []  # rounds whose training was lost with the one that held the model
    seconds: float = 0
    control_bytes: int = 0
    checkpoints: int = 0
    checkpoint_seconds: float = 0

    @classmethod
    def of_run(cls, run: Path) -> Self | None:
        path = run / folders.CHECKPOINT / COMMIT
        if not path.exists():
            return None
        try:
            commit = cls.model_validate_json(path.read_bytes())
            for file in commit.parts.values():
                safe_open(path := path.with_name(file), "numpy")
            for table, length in commit.lengths.items():
                if (path := run / table).stat().st_size < length:
                    raise OSError
        except (OSError, ValueError, SafetensorError):
            raise InputError(
                f"{path} is damaged or missing. To train again from round 1, delete "
                f"{run / folders.CHECKPOINT} and resume"
            ) from None
        if commit.format > FORMAT:
            raise InputError(f"{run} was written by a later gradwire: upgrade to resume it")
        return commit


class Checkpoints:
    def __init__(self, run: Path, last: Commit) -> None:
        self.last = last
        self._run, self._folder = run, run / folders.CHECKPOINT
        self.pending: Future[None] | None = None  # a commit that another thread is making

    def state_of(self, name: str) -> bytes | None:
        if self.pending:
            self.pending.result()
        file = self.last.parts.get(name)
        return (self._folder / Path(file).name).read_bytes() if file else None

    def round_of(self, name: str) -> int:
        """After which its part was saved."""
        file = self.last.parts.get(name)
        return int(file.split(".")[1]) if file else 0

    def write_parts(self, number: int, parts: Mapping[str, memoryview]) -> dict[str, str]:
        files = {name: f"{name}.{number}.safetensors" for name, part in parts.items() if len(part)}
        for name, file in files.items():
            durable.write(self._folder / file, parts[name])
        return files

    def commit(self, **changes: Any) -> None:
        """The tables are vouched for as far as they have been written."""
        lengths = {table: (self._run / table).stat().st_size for table in folders.TABLES}
        for path in (*(self._run / table for table in lengths), self._folder):
            durable.sync(path)
        commit = self.last.model_copy(update=changes | {"lengths": lengths})
        durable.replace(self._folder / COMMIT, commit.model_dump_json().encode())
        self.last = commit
        durable.sync(self._folder)
        self.sweep()

    def sweep(self) -> None:
        for path in self._folder.glob("*.safetensors"):
            if path.name not in self.last.parts.values():
                path.unlink()
