"""The manual's commands, run in the order of each page on small stand-ins for its files."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import gradwire
from gradwire.campaigns.design import Design
from gradwire.campaigns.document import PACKAGED
from gradwire.campaigns.grid import expand
from gradwire.cli import app
from gradwire.conducting import monitor
from gradwire.settings.layers import Layers

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TABLES = ["flows.csv", "new.csv", "sample.csv", "Combined.csv", "Encoded.csv"]
TABLES += ["MachineLearningCVE/monday.csv", "6G_IoT_Beamforming_Dataset.csv"]
NEED_OTHER_MACHINES = {"serve", "join", "--on", "--dask", "--listen"}


def blocks_of(page):
    """(language, text, the file that the page says to save it as)"""
    pattern = r"(?:this as `(\S+)`:\s*)?^```(\w+)\n(.*?)^```"
    found = re.findall(pattern, page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, text, name) for name, language, text in found]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    stream = np.random.default_rng(0)
    kind = stream.integers(3, size=270)
    frame = pd.DataFrame({name: stream.normal(kind) for name in ("bytes", "rate", "Offset")})
    names = np.array(["Normal", "Scan", "Flood"])[kind]
    frame = frame.assign(
        **{"Flow ID": [f"a{n}" for n in range(270)], "kind": names, "label": names}
    )
    for name in TABLES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        frame.to_csv(tmp_path / name, index=False)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(monitor, "LINGER_SECONDS", 0)


def scaled_down(words):
    verb, line = words[0], " ".join(words)
    if verb == "campaign" and words[1] in PACKAGED:  # tests/campaigns trains these
        return [word for word in words if "sample=" not in word] + ["seeds=1", "--dry-run"]
    if verb not in ("run", "compare"):
        return words
    rows = [] if "data.path" in line else [f"data.rows={300 if 'disclosure' in line else 50}"]
    is_extended = "--resume" in words and "rounds=" in line
    rounds = 3 if "faults" in line else 2 + is_extended
    return [*(word.replace(":9470", ":0") for word in words), *rows, f"rounds={rounds}"]


def obey(words):
    if NEED_OTHER_MACHINES.isdisjoint(words):
        done = CliRunner().invoke(app, scaled_down(words), catch_exceptions=False)
        assert done.exit_code == 0, (words, done.output)
        return
    given = app.commands[words[0]].make_context(words[0], words[1:]).params
    if words[0] == "campaign":
        expand(Design.parse(given["source"], given["arguments"]))
    elif words[0] != "join":
        Layers.parse(given["arguments"]).experiment()


def run_shell(text):
    for line in text.replace("\\\n", "").splitlines():
        match shlex.split(line.removeprefix("$ "), comments=True) if is_command(line) else []:
            case ["gradwire", *words]:
                obey(words)
            case ["python", *words]:
                subprocess.run([sys.executable, *words], check=True)


def is_command(line):
    return re.match(r"(\$ )?(gradwire|python examples)", line)


def check_yaml(text):
    content = yaml.safe_load(text)
    if "grid" in content:
        expand(Design.parse(content, []))
    elif "scrape_configs" not in content:
        Layers.parse([content]).experiment()


def typeset(text):
    if not shutil.which("pdflatex"):
        pytest.skip("this needs pdflatex")
    Path("paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        rf"\begin{{document}}Text.{text}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, text=True)
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_reader_can_follow_it(page, desk):
    names = {"gradwire": gradwire}
    for language, text, saved_as in blocks_of(page):
        if saved_as:
            Path(saved_as).write_text(text.replace("rounds: 5", "rounds: 1").replace("2000", "100"))
        if language in ("sh", "console", "text"):
            run_shell(text)
        elif language == "python":
            exec(text.replace("rows=2000", "rows=100"), names)
        elif language == "yaml":
            check_yaml(text)
        elif language == "latex":
            typeset(text)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    def anchors(target):
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)
