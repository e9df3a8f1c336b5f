"""What every file format is turned into."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from typing import IO

from gradwire_core.data.formats.batch import Batch
from gradwire_core.data.names import column_names

BLOCK_BYTES = 1 << 20

Opener = Callable[[], IO[bytes]]


class Source(ABC):
    def __init__(self, name: str, header: list[str]) -> None:
        self.name = name
        self.columns = column_names(header)
        self.nested: set[str] = set()  # columns that hold lists
        self.decimal = "."
        self.skipped: Counter[str] = Counter()  # lines that are no rows, by kind, so far

    def may_lack(self, lacking: list[str], needed: list[str]) -> bool:
        """Whether columns that it does not name can be asked for all the same, as empty ones."""
        return False

    @abstractmethod
    def batches(self, features: list[str], verbatim: list[str]) -> Iterator[Batch]:
        """The rows in order. A column may be asked for in both ways."""


def skipped_lines(sources: list[Source]) -> list[str]:
    """A note on the lines that were no rows, if there were any."""
    skipped = sum((source.skipped for source in sources), Counter())
    kinds = ", ".join(f"{kind} ({count:,})" for kind, count in sorted(skipped.items()))
    return [f"Skipped, as they are no rows: {kinds}."] if skipped else []
