"""The repository as a whole: generated files, and installation."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import gradwire
from support import SMALL, words

ROOT = Path(__file__).parents[1]


def test_the_stubs_agree_with_the_proto_files(tmp_path):
    sources = ROOT / "proto"
    outputs = [f"--python_out={tmp_path}", f"--pyi_out={tmp_path}"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{sources}", *outputs]
    subprocess.run([*protoc, *sources.glob("*/*.proto")], check=True)

    def stubs(folder):
        return {path.name: path.read_text() for path in folder.glob("*/*_pb2.py*")}

    assert stubs(sources) == stubs(tmp_path), "run `make proto`"


def test_the_settings_page_agrees_with_the_schema():
    page = subprocess.check_output([sys.executable, "-X", "utf8", ROOT / "docs/settings_page.py"])
    assert page == (ROOT / "docs/settings.md").read_bytes(), "run `make settings`"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_outside_the_checkout_runs_every_framework(tmp_path, source):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    venv.create(tmp_path / "env")
    # The dependencies are borrowed. The checkout is not: a borrowed folder's .pth files are unread.
    [packages] = tmp_path.glob("env/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "env/bin/python"
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([python, "-m", "pip", "wheel", *offline, "-w", tmp_path, ROOT], check=True)
        [target] = tmp_path.glob("*.whl")
    subprocess.run([python, "-m", "pip", "install", *offline, "-I", target], check=True)

    installed = tmp_path / "env/bin/gradwire"
    subprocess.run([installed, "compare", *words(SMALL), "--out", "out"], cwd=tmp_path, check=True)
    assert list(gradwire.Comparison(tmp_path / "out").results.status) == ["completed"] * 6
    packaged = subprocess.run([installed, "run", "nids"], capture_output=True, text=True)
    assert "data.path needs a value" in packaged.stderr
