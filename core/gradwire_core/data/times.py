"""A column of times, as numbers in the same order."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from gradwire_core.errors import InputError

_CLOCKS = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "")
_DAY_FIRST, _MONTH_FIRST = (
    [date + clock for date in (f"{start}/%Y", f"{start}/%y") for clock in _CLOCKS]
    for start in ("%d/%m", "%m/%d")
)
_YEAR_FIRST = ["ISO8601", *(f"%Y/%m/%d{clock}" for clock in _CLOCKS)]
_MONTH_NAMED = [
    date + clock for date in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y") for clock in _CLOCKS
]
_OFFICE_OPENS = 8
_YEARS = (1678, 2261)  # that nanoseconds can count


def order_of(cells: pa.ChunkedArray, chosen: str | None, has_office_clock: bool) -> NDArray[Any]:
    """Each cell's rank among the different times. `chosen` is a format for `strptime`."""
    codes, distinct = pd.factorize(cells.fill_null("").to_pandas())
    texts = pd.Series(distinct).str.strip()
    readings = [_parse(texts, [chosen])] if chosen else _readings(texts, has_office_clock)
    complete = [times for times in readings if times.notna().all()]
    if not complete:
        text = texts[max(readings, key=pd.Series.count).isna()].iloc[0]
        raise InputError(
            f"data.time_column holds {text!r}, which is not a time like the others: correct or "
            "remove such rows, or give the format, as in data.time_format='%d/%m/%Y %H:%M'"
        )
    first, *others = (times.rank(method="dense").to_numpy() for times in complete)
    if any((ranks != first).any() for ranks in others):
        text = texts[complete[0] != complete[1]].iloc[0]
        raise InputError(
            f"nothing in data.time_column shows whether {text!r} has the day or the month first: "
            "give the format, as in data.time_format='%d/%m/%Y %H:%M'"
        )
    return np.asarray(first.take(codes))


def _readings(texts: "pd.Series[str]", has_office_clock: bool) -> list["pd.Series[Any]"]:
    """The ways in which the texts could be meant, going by the first."""
    start = texts.iloc[:1]
    if start.str.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?").all() and start.iloc[0].count(".") < 2:
        return [pd.to_numeric(texts.str.replace(",", "."), errors="coerce")]
    if start.str.match(r"\d{4}").all():
        return [_parse(texts, _YEAR_FIRST)]
    if start.str.contains("[A-Za-z]{3}").all():
        return [_parse(texts, _MONTH_NAMED)]
    texts = texts.str.replace(r"^(\d+)[-.](\d+)[-.]", r"\1/\2/", regex=True)
    day_first = _parse(texts, _DAY_FIRST)
    # Other captures share these sets' columns, and give themselves away by their clock.
    has_short_clock = has_office_clock and day_first.dt.hour.between(1, 12).all()
    if has_short_clock and not texts.str.contains("[AaPp][Mm]").any():
        is_afternoon = day_first.dt.hour < _OFFICE_OPENS
        return [day_first.mask(is_afternoon, day_first + pd.Timedelta(hours=12))]
    return [day_first, _parse(texts, _MONTH_FIRST)]


def _parse(texts: "pd.Series[str]", formats: list[str]) -> "pd.Series[pd.Timestamp]":
    """Under the first format that fits each, as the files of one set may differ in precision."""
    times = pd.Series(pd.NaT, texts.index, "datetime64[ns, UTC]")
    while len(left := texts[times.isna()]):
        fitting = next((form for form in formats if _as_times(left[:1], form).notna().all()), None)
        if not fitting:
            break
        times[left.index] = _as_times(left, fitting)
        formats = [form for form in formats if form != fitting]
    return times


def _as_times(texts: "pd.Series[str]", form: str) -> "pd.Series[pd.Timestamp]":
    try:
        times = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    except ValueError as error:
        raise InputError(f"data.time_format: {error}") from None
    return times.where(times.dt.year.between(*_YEARS)).dt.as_unit("ns")
