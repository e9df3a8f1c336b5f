"""The table that `predict` gives, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from gradwire.detector.saved import SavedModel
from gradwire_core.data.blocks import in_parallel
from gradwire_core.data.files import find_files
from gradwire_core.data.formats.batch import as_utf8
from gradwire_core.data.formats.opening import open_frame, open_sources
from gradwire_core.data.new_rows import NewRows
from gradwire_core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PREDICTION = "prediction"


class Answers:
    def __init__(
        self, saved: SavedModel, rows: "str | PathLike[str] | pd.DataFrame", carry: Sequence[str]
    ) -> None:
        if isinstance(rows, str | PathLike):
            files = find_files(Path(rows), "the rows' path")
            sources = [source for file in files for source in open_sources(file, saved.headers)]
        else:
            sources = [open_frame(rows)]
        self._saved = saved
        self._rows = NewRows(sources, saved.encoder, carry)
        self._counts = np.zeros(len(saved.classes), np.int64)
        texts = [*self._rows.carried_names, PREDICTION]
        probabilities = [f"p_{name}" for name in saved.classes]
        [(name, uses)] = Counter([*texts, *probabilities]).most_common(1)
        if uses > 1:
            raise InputError(f"--carry: predict writes a column {name!r} of its own: rename yours")
        self.schema = pa.schema(
            dict.fromkeys(texts, pa.string()) | dict.fromkeys(probabilities, pa.float32())
        )

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        # Only now is torch imported, so that a file which does not fit is refused at once.
        from gradwire.detector.classifier import classifying

        names = pa.array(self._saved.classes)
        with classifying(self._saved) as classify:
            answers = in_parallel(lambda rows: (rows.carried, *classify(rows.features)), self._rows)
            for carried, classes, probabilities in answers:
                self._counts += np.bincount(classes, minlength=len(names))
                columns = [*map(as_utf8, carried), names.take(classes), *probabilities.T]
                yield pa.record_batch(columns, schema=self.schema)

    def as_frame(self) -> "pd.DataFrame":
        frame: pd.DataFrame = pa.Table.from_batches(list(self), self.schema).to_pandas()
        return frame

    def notes(self) -> list[str]:
        counts = zip(self._saved.classes, self._counts, strict=True)
        found = ", ".join(f"{count:,} {name}" for name, count in counts if count)
        return [*self._rows.notes(), f"Scored {self._counts.sum():,} rows: {found or 'none'}."]
