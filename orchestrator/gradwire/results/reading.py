"""Results as Python objects. Each is a view of a folder, so old results open the same way."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from gradwire.results import folders
from gradwire.results.stored import read_summary, read_versioned, reading
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS

if TYPE_CHECKING:
    import pandas as pd


class Run:
    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if (self.folder / folders.RESULTS).is_file():
            raise InputError(
                f"{folder} holds many runs: open it with gradwire.Comparison or gradwire.Campaign"
            )
        if not self.folder.exists():
            raise InputError(f"there is no folder {self.folder.absolute()}")
        if not (self.folder / folders.SUMMARY).is_file():
            raise InputError(f"{folder} holds no {folders.SUMMARY}: no run has ended there")
        self.summary = read_summary(self.folder)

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


class Campaign:
    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / folders.RESULTS).is_file():
            kind = type(self).__name__.lower()
            raise InputError(f"{folder} holds no {folders.RESULTS}: it is not a {kind}")

    @property
    def runs(self) -> dict[str, Run]:
        """Those that have ended, by the name of their folder."""
        names: Iterable[str] = FRAMEWORKS  # an early comparison has no manifest
        if (manifest := self.folder / folders.MANIFEST).is_file():
            with reading(manifest):
                names = [run["folder"] for run in read_versioned(manifest)["runs"]]
        ended = [name for name in names if (self.folder / name / folders.SUMMARY).is_file()]
        return {name: Run(self.folder / name) for name in ended}

    @property
    def results(self) -> "pd.DataFrame":
        """results.csv: a row for each point of the grid whose run has ended."""
        return _read_csv(self.folder / folders.RESULTS)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.folder)!r})"


class Comparison(Campaign):
    """A campaign over the frameworks, whose runs are named after them."""


def _read_csv(path: Path) -> "pd.DataFrame":
    import pandas as pd  # it takes longer to import than a small run takes to record

    # Only an empty cell is missing: `null` and `None` may be a grid's values.
    with reading(path):
        return pd.read_csv(path, keep_default_na=False, na_values=[""])
