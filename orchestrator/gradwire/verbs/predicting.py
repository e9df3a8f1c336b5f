"""`predict`: a run's model on new rows."""

import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, overload

from gradwire.detector.new_file import new_file
from gradwire.detector.saved import Files, RunLike, SavedModel
from gradwire.words import printable

if TYPE_CHECKING:
    import pandas as pd

    Rows = str | PathLike[str] | pd.DataFrame
    Destination = str | PathLike[str] | IO[bytes]


@overload
def predict(
    run: RunLike,
    rows: "Rows",
    *,
    carry: str | Sequence[str] = ...,
    model: str | None = ...,
    allow_plugins: Files = ...,
    quiet: bool = ...,
) -> "pd.DataFrame": ...


@overload
def predict(
    run: RunLike,
    rows: "Rows",
    *,
    out: "Destination",
    carry: str | Sequence[str] = ...,
    model: str | None = ...,
    allow_plugins: Files = ...,
    quiet: bool = ...,
) -> None: ...


def predict(
    run: RunLike,
    rows: "Rows",
    *,
    out: "Destination | None" = None,
    carry: str | Sequence[str] = (),
    model: str | None = None,
    allow_plugins: Files = (),
    quiet: bool = False,
) -> "pd.DataFrame | None":
    """Score a file, a folder, a glob or a frame with a run's preprocessing and model.

    The result has a row for each row: the columns in `carry`, `prediction`, and `p_CLASS` for
    each class. Given `out`, a new file or a binary stream, it goes there in bounded memory.
    """
    saved = SavedModel.find(run, model, allow_plugins)
    from gradwire.detector.answers import Answers
    from gradwire.detector.writing import write_csv, write_file

    answers = Answers(saved, rows, [carry] if isinstance(carry, str) else carry)
    frame = None
    if out is None:
        frame = answers.as_frame()
        if not isinstance(rows, str | PathLike):
            frame.index = rows.index
    elif isinstance(out, str | PathLike):
        with new_file(Path(out)) as draft:
            write_file(answers, draft)
    else:
        write_csv(answers, out)
    if not quiet:
        print(*map(printable, [*saved.notes(), *answers.notes()]), sep="\n", file=sys.stderr)
    return frame
