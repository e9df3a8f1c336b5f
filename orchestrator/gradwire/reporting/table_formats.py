"""A table as CSV, Markdown and LaTeX. In each, users' text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from textwrap import wrap

from gradwire.reporting.blocks import Cell, Table
from gradwire.results.tables import inert
from gradwire.words import printable

_TEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or `\\` takes them as its own
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "→": r"$\to$",
        "\N{REPLACEMENT CHARACTER}": "?",
    }
)


def to_csv(table: Table) -> str:
    """Figures are unrounded, and a standard deviation has a column of its own."""
    columns: list[list[object]] = []
    for title, cells in zip(table.columns, zip(*table.cells, strict=True), strict=True):
        columns.append([_inert(title), *(_unrounded(cell) for cell in cells)])
        deviations = [cell.figure and cell.figure.deviation for cell in cells]
        if any(deviation is not None for deviation in deviations):
            columns.append([_inert(f"{title} sd"), *deviations])
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(zip(*columns, strict=True))
    return file.getvalue()


def to_markdown(table: Table) -> str:
    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(texts)} |"

    def write(cell: Cell) -> str:
        return f"**{_markdown(cell.text)}**" if cell.is_best else _markdown(cell.text)

    rule = line(":--" if is_left else "--:" for is_left in table.flush_left)
    rows = (line(map(write, row)) for row in table.cells)
    lines = [line(map(_markdown, table.columns)), rule, *rows, "", _markdown(table.caption)]
    return "\n".join(lines) + "\n"


def to_latex(table: Table) -> str:
    """A bare tabular, for \\input inside the paper's own table and caption."""

    def line(texts: Iterable[str]) -> str:
        return " & ".join(texts) + r" \\"

    def write(cell: Cell) -> str:
        return rf"\textbf{{{_latex(cell.text)}}}" if cell.is_best else _latex(cell.text)

    def heading(title: str, side: str) -> str:
        lines = [_latex(part) for part in wrap(title, 15, break_long_words=False)]
        stacked = r"\strut\\".join(lines)
        return rf"\shortstack[{side}]{{{stacked}}}" if len(lines) > 1 else stacked

    sides = ["l" if is_left else "r" for is_left in table.flush_left]
    lines = [
        f"% {printable(table.caption)}",
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        r"\toprule",
        line(map(heading, table.columns, sides)),
        r"\midrule",
        *(
            "\\midrule\n" * table.starts_block(index) + line(map(write, row))
            for index, row in enumerate(table.cells)
        ),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


FORMATS: dict[str, Callable[[Table], str]] = {"csv": to_csv, "md": to_markdown, "tex": to_latex}


def _unrounded(cell: Cell) -> object:
    return cell.figure.mean if cell.figure else _inert(cell.text)


def _inert(text: str) -> str:
    return str(inert(printable(text)))


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_TEX))  # two hyphens are no dash
