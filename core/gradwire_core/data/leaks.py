"""Columns that would tell a model where a row came from, or its label, and not what it is."""

import re

import numpy as np

from gradwire_core.data.blocks import spaced
from gradwire_core.data.dataset import Floats, Integers
from gradwire_core.data.names import snake

ROW_NUMBER = "a row number"
IDENTIFIER = "an identifier"
ADDRESS = "an address"
TIMESTAMP = "a timestamp"
ANOTHER_LABEL = "another label"
RISING = "it rises from row to row, like a counter or a clock"

_END = "(src|dst|source|dest|destination|s|d|client|server|local|remote)"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMES = {
    "a column with no name, such as a row number": r"unnamed_\d+(_\d+)?",
    ROW_NUMBER: r"index|idx|no|nr|seq|index_level_\d+|(row|record|line)_?(no|num|number|index)?",
    IDENTIFIER: r"(.+_)?(id|uid|uuid|guid)|(flow|unique|row|record|session|user|pkseq)id",
    ADDRESS: rf"(.+_)?(ip|addr|address)|{_END}?_?(ip|mac|addr)(addr|address)?|src|dst"
    r"|id_(orig|resp)_h|id_orig_p|(l4_)?(s|src|source)_?port",
    TIMESTAMP: r".*time_?stamp.*|(.+_)?(date|datetime)|time|ts|(s|l|start|end|last|frame)_?time"
    r"|(first|last)_(seen|switched)|(created|updated)_at|flow_?(start|end)(_?[a-z]*seconds)?"
    r"|(.+_)?time_(epoch|relative)",
    ANOTHER_LABEL: r"(.+_)?labels?(_.+)?|class|target|(sub_?)?category|predicted|prediction"
    r"|difficulty(_level|_score)?"  # NSL-KDD's count of the classifiers that got a row right
    r"|(is_?)?(attack|malicious|anomaly)|attack_?(type|cat|category|tool|name|class|family|flag)",
}
_TEXTS = {
    ADDRESS: r"(\d{1,3}\.){3}\d{1,3}\b.*|([\da-f]{2}[:-]){5}[\da-f]{2}|[\da-f:]*::[\da-f:]*"
    r"|([\da-f]{1,4}:){7}[\da-f]{1,4}",
    TIMESTAMP: r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ t].*)?|\d{1,2}:\d\d(:\d\d.*| ?[ap]m)?"
    rf"|([a-z]+,? )?(\d\d?[-./ ]+{_MONTH}[-/, ]+\d\d|{_MONTH} +\d\d?[, ]+\d\d).*",
}
# In fewer rows than this, a pattern may well be chance.
_EVIDENCE_ROWS = 30
_GLANCED_ROWS = 1_000
_INSPECTED_ROWS = 20_000


def by_name(column: str) -> str | None:
    name = snake(column)
    return next((why for why, pattern in _NAMES.items() if re.fullmatch(pattern, name)), None)


def by_texts(texts: list[str]) -> str | None:
    for why, pattern in _TEXTS.items():
        if 2 * sum(bool(re.fullmatch(pattern, text.lower())) for text in texts) > len(texts):
            return why
    return None


def by_order(values: Floats) -> str | None:
    """Whether a column of numbers counts the rows, or something that grows with them."""
    rows, some = len(values), spaced(values, _GLANCED_ROWS)
    if rows < _EVIDENCE_ROWS:
        return None
    steps = np.diff(values[:_GLANCED_ROWS].astype(np.float64))
    if np.mean(steps == 1) > 0.9:
        return ROW_NUMBER
    if np.mean(steps > 0) > 0.9 and np.mean(steps >= 0) > 0.98:
        return RISING
    if _is_shuffled_count(some, rows) and _is_shuffled_count(spaced(values, _INSPECTED_ROWS), rows):
        return ROW_NUMBER
    return None


def by_values(values: Floats, labels: Integers, is_text: bool) -> str | None:
    values, labels = spaced(values, _INSPECTED_ROWS), spaced(labels, _INSPECTED_ROWS)
    distinct, codes = np.unique(values.astype(np.float64), return_inverse=True)
    if len(values) < _EVIDENCE_ROWS or len(distinct) == 1:
        return None
    if is_text and len(distinct) > 0.9 * len(values):
        return IDENTIFIER
    if _are_times(values[~np.isnan(values)]):
        return TIMESTAMP
    pairs, classes = len(np.unique(labels * len(distinct) + codes)), len(np.unique(labels))
    follows_label = pairs == classes
    decides_label = is_text and pairs == len(distinct) and classes > 1
    if (follows_label or decides_label) and 5 * pairs <= len(values):
        return "the label under other names"
    return None


def _is_shuffled_count(values: Floats, rows: int) -> bool:
    distinct = np.unique(values).astype(np.float64)
    are_whole = np.array_equal(distinct, np.floor(distinct))
    return are_whole and len(distinct) == len(values) and bool(np.ptp(distinct) < rows)


def _are_times(values: Floats) -> bool:
    """Whether all lie between 2001 and 2039: as Unix times, or as a spreadsheet's day numbers."""
    if len(values) < _EVIDENCE_ROWS:
        return False
    low, high = float(values.min()), float(values.max())
    if any(1e9 * unit <= low and high <= 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        return True
    # Sizes and ports come in this range too, but hardly as so many values so close together.
    return low >= 36_892 and high <= min(51_135, low + 1_000) and len(np.unique(values)) >= 5
