"""From a folder of results to the page and the files beside it."""

from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

from gradwire.reporting import page, saving
from gradwire.reporting.blocks import Figure, Section, Table
from gradwire.reporting.outline import outline
from gradwire.reporting.study import Study
from gradwire.reporting.table_formats import FORMATS
from gradwire.results import durable, folders
from gradwire.results.stored import reading
from gradwire.words import slug

FILES = "report"


def publish(folder: Path, with_files: bool) -> Path:
    with reading(folder):
        study = Study(folder)
        saving.check_page_is_ours(folder / folders.REPORT)
        body = outline(study)
        had_files = (folder / FILES / saving.LEDGER).is_file()
        stems = _stems(body) if with_files or had_files else {}
        html = page.render(study, body, {one: f"{FILES}/{stem}" for one, stem in stems.items()})
    durable.replace(folder / folders.REPORT, _encoded(html))
    if stems:
        saving.save_all(folder / FILES, _files(stems))
    return folder / folders.REPORT


def _stems(body: Section) -> dict[Table | Figure, str]:
    """A table and a figure may share a name, because their endings differ."""
    taken: dict[tuple[type, str], Table | Figure] = {}
    for name, exhibit in body.exhibits():
        stem = slug(name)
        choices = ((type(exhibit), stem if n == 1 else f"{stem}-{n}") for n in count(1))
        taken[next(choice for choice in choices if choice not in taken)] = exhibit
    return {exhibit: stem for (_, stem), exhibit in taken.items()}


def _files(stems: Mapping[Table | Figure, str]) -> Iterator[tuple[str, bytes]]:
    from gradwire.reporting.drawing.pdf import to_pdf  # a run's own page does without ReportLab

    for exhibit, stem in stems.items():
        if isinstance(exhibit, Figure):
            yield f"{stem}.svg", _encoded(exhibit.svg)
            yield f"{stem}.pdf", to_pdf(exhibit.drawing, exhibit.caption)
        else:
            yield from (
                (f"{stem}.{end}", _encoded(write(exhibit))) for end, write in FORMATS.items()
            )


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # a file's name may not be valid Unicode
