"""Users' names stay text in every format, as that format's real readers see it."""

import csv
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from report.samples import AWKWARD, CLASSES, NON_LATIN, TUNING

CLASS_TABLE, CLASS_FIGURE = "f1-by-class-l2", "confusion-l2-gossip"


def tool(*line, **options):
    if not shutil.which(line[0]):
        pytest.skip(f"{line[0]} is not installed")
    done = subprocess.run(line, capture_output=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def test_no_cell_of_a_csv_file_is_a_formula(campaign):
    cells = set()
    for path in (campaign / "report").glob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert {cell.removeprefix("'") for cell in cells} >= {*CLASSES, TUNING}


def test_markdown_renders_the_names_as_they_are(campaign):
    source = (campaign / "report" / f"{CLASS_TABLE}.md").read_text("utf-8")
    page = ElementTree.fromstring(f"<p>{MarkdownIt().enable('table').render(source)}</p>")
    rows = page.findall(".//tbody/tr")
    assert sorted(row[0].text for row in rows) == sorted(CLASSES)
    assert {(len(row), len(row[0])) for row in rows} == {(6, 0)}


def test_svg_holds_the_names_as_text(campaign):
    figures = {path.stem: ElementTree.parse(path) for path in campaign.glob("report/*.svg")}
    assert {*AWKWARD, *NON_LATIN} <= set(figures[CLASS_FIGURE].getroot().itertext())
    tags = {element.tag.split("}")[1] for tree in figures.values() for element in tree.iter()}
    assert tags == {"svg", "rect", "path", "text"}


def test_pdf_holds_the_names_as_text_in_embedded_fonts(campaign):
    text = tool("pdftotext", "-raw", campaign / "report" / f"{CLASS_FIGURE}.pdf", "-")
    assert [name for name in [*AWKWARD, "Атака"] if name not in text] == []
    [font] = tool("pdffonts", campaign / "report/accuracy.pdf").splitlines()[2:]
    assert font.split()[1:4] == ["TrueType", "WinAnsi", "yes"]


def test_latex_sets_every_table_and_a_figure(campaign, tmp_path):
    tables = [path.read_text("utf-8") for path in sorted(campaign.glob("report/*.tex"))]
    body = "\n\\newpage\n".join(tables)
    for name in NON_LATIN:  # pdflatex would need a package for each script
        assert name in body
        body = body.replace(name, "")
    shutil.copy(campaign / "report/accuracy.pdf", tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\pdfpagewidth=40cm"
        rf"\begin{{document}}\includegraphics{{accuracy.pdf}}\newpage {body}\end{{document}}",
        "utf-8",
    )
    tool("pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex", cwd=tmp_path)
    text = tool("pdftotext", "-layout", tmp_path / "paper.pdf", "-")
    expected = ["<script>", "=1+1", "$x$", "a|b", "%&#{}", "[*]--", "±"]
    assert [name for name in expected if name not in text] == []
