"""Results as Python objects. Each is a view of a folder, so old results open the same way."""

import json
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.results import folders
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS

if TYPE_CHECKING:
    import pandas as pd


class Run:
    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if (self.folder / folders.RESULTS).is_file():
            raise InputError(f"{folder} holds a comparison: open it with gradwire.Comparison")
        if not (self.folder / folders.SUMMARY).is_file():
            raise InputError(f"{folder} holds no {folders.SUMMARY}: no run has ended there")
        self.summary: dict[str, Any] = json.loads((self.folder / folders.SUMMARY).read_bytes())
        if self.summary["format"] > folders.FORMAT:
            raise InputError(f"{folder} was written by a later gradwire: upgrade to read it")

    @cached_property
    def rounds(self) -> "pd.DataFrame":
        return _read_csv(self.folder / folders.ROUNDS)

    @cached_property
    def traffic(self) -> "pd.DataFrame":
        return _read_csv(self.folder / folders.TRAFFIC)

    @cached_property
    def per_class(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame.from_dict(self.summary["per_class"] or {}, orient="index")

    @cached_property
    def confusion(self) -> "pd.DataFrame":
        """A row for each true class, a column for each answer, summed over the final models."""
        import pandas as pd

        classes = self.summary["data"]["classes"]
        return pd.DataFrame(self.summary["confusion"], index=classes, columns=classes)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"


class Comparison:
    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / folders.RESULTS).is_file():
            raise InputError(f"{folder} holds no {folders.RESULTS}: it is not a comparison")

    @property
    def runs(self) -> dict[str, Run]:
        """Those that have ended, by framework."""
        ended = [name for name in FRAMEWORKS if (self.folder / name / folders.SUMMARY).is_file()]
        return {name: Run(self.folder / name) for name in ended}

    @property
    def results(self) -> "pd.DataFrame":
        return _read_csv(self.folder / folders.RESULTS)

    def __repr__(self) -> str:
        return f"Comparison({str(self.folder)!r})"


def _read_csv(path: Path) -> "pd.DataFrame":
    import pandas as pd  # it takes longer to import than a small run takes to record

    return pd.read_csv(path)
