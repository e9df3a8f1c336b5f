"""report.html: one page that needs no network."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gradwire.results import folders, headline
from gradwire.results.reading import Run
from gradwire_core.frameworks import FRAMEWORKS

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = dict(
    zip(FRAMEWORKS, ["#000000", "#0072B2", "#E69F00", "#D55E00", "#009E73", "#CC79A7"], strict=True)
)
BUSIEST_LINKS = 32

_pages = Environment(
    loader=PackageLoader("gradwire.results"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_pages.filters |= {"ratio": headline.ratio, "scaled": headline.scaled}


def write_report(runs: Sequence[Run], folder: Path) -> None:
    summaries = [run.summary for run in runs]
    page = _pages.get_template("report.html").render(
        summaries=summaries,
        columns=headline.COLUMNS,
        remarks=headline.remarks(summaries),
        colours=COLOURS,
        curves={run.summary["framework"]: _curves(run) for run in runs},
        links={run.summary["framework"]: _busiest_links(run) for run in runs},
    )
    (folder / folders.REPORT).write_text(page, encoding="utf-8")


def _curves(run: Run) -> list[dict[str, float]]:
    rows = [row for row in _read(run.folder / folders.ROUNDS) if row["accuracy"]]
    return [{name: float(row[name]) for name in ("round", "accuracy", "macro_f1")} for row in rows]


def _busiest_links(run: Run) -> list[dict[str, Any]]:
    payload: Counter[tuple[str, str]] = Counter()
    socket: Counter[tuple[str, str]] = Counter()
    for row in _read(run.folder / folders.TRAFFIC):
        payload[row["sender"], row["receiver"]] += int(row["payload_bytes"])
        socket[row["sender"], row["receiver"]] += int(row["socket_bytes"] or 0)
    return [
        {"ends": link, "payload": size, "socket": socket[link] or None}
        for link, size in payload.most_common(BUSIEST_LINKS)
    ]


def _read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
