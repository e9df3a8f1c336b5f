import hashlib
import os
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gradwire_core.data import cache, read
from gradwire_core.data.dataset import Dataset
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADWIRE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "data"


class Entry:
    def __init__(self, folder):
        self.folder = folder


def entry(name, build=lambda folder: None):
    def write(folder):
        build(folder)
        (folder / "payload").write_bytes(bytes(100))

    return cache.cached(name, write, Entry)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_a_dataset_is_a_private_folder_that_others_can_map(flows, load, root, tmp_path):
    dataset = load(flows)
    opened = Dataset.open(dataset.folder)
    assert opened.description == dataset.description
    assert isinstance(opened.features, np.memmap)
    assert opened.features.flags.c_contiguous
    assert (opened.features.dtype, opened.labels.dtype) == (np.float32, np.int64)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (root, dataset.folder)} == {0o700}
    content = (tmp_path / "flows.csv").read_bytes()
    assert dataset.description.sha256 == hashlib.sha256(content).hexdigest()


def test_text_is_parsed_again_only_for_other_content_or_cleaning(flows, load, monkeypatch):
    calls, read_table = [], read.read_table
    monkeypatch.setattr(read, "read_table", lambda *args: calls.append(1) or read_table(*args))
    first = load(flows)
    assert load(flows, partition="dirichlet", alpha=2).folder == first.folder
    assert load(flows, seed=1, scaler="minmax", sample=0.5).folder != first.folder
    assert load(flows, name="copy.csv").description.source.endswith("copy.csv")
    assert len(calls) == 1
    load(flows[::-1])
    load(flows, drop=["rate"])
    assert len(calls) == 3


def test_a_cache_hit_and_synthetic_flows_import_nothing_heavy(flows, load):
    path = load(flows).description.source
    result = python(f"""
import sys
import gradwire_core.data.dataset
print("pydantic" in sys.modules)
from gradwire_core.data.prepare import DataSettings, prepare
prepare(DataSettings(), 0), prepare(DataSettings(path={path!r}), 1)
print({{"pandas", "pyarrow", "sklearn", "torch", "grpc"}} & set(sys.modules))
""")
    assert (result.stdout.split(), result.stderr) == (["False", "set()"], "")


def test_two_runs_can_build_one_entry_at_once(root):
    both_building = threading.Barrier(2, timeout=30)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(entry, "aa", [lambda _: both_building.wait()] * 2)
    assert [path for path in root.iterdir() if path.is_dir()] == [first.folder] == [second.folder]


def test_the_least_recently_used_entry_is_evicted(monkeypatch):
    monkeypatch.setattr(cache, "LIMIT_BYTES", 200)
    old, new = entry("old").folder, entry("new").folder
    os.utime(old, (1, 1))
    os.utime(new, (2, 2))
    entry("old")
    entry("third")
    assert (old.exists(), new.exists()) == (True, False)


def test_an_entry_in_use_and_a_users_own_folder_are_never_evicted(monkeypatch, root):
    monkeypatch.setattr(cache, "LIMIT_BYTES", 0)
    (root / "captures.2024").mkdir(parents=True)
    held = entry("held")
    folder = held.folder
    python("from gradwire_core.data import cache as c; c.LIMIT_BYTES = 0; c.cached(1, id, type)")
    assert len([path for path in root.iterdir() if path.is_dir()]) == 3
    del held
    entry("other")
    assert not folder.exists()
    assert (root / "captures.2024").exists()


def test_what_a_killed_run_leaves_is_cleared(root):
    python("import os, gradwire_core.data.cache as c; c.cached(1, lambda _: os._exit(1), id)")
    left = {path for path in root.iterdir() if path.suffix != ".lock"}
    entry("next")
    assert len(left) == 2
    assert not left & set(root.iterdir())


@pytest.mark.parametrize("file", ["features.npy", "manifest.json"])
def test_a_torn_entry_is_built_again(file):
    settings = DataSettings(rows=100)
    dataset = prepare(settings, 0)
    expected = np.array(dataset.features)
    (dataset.folder / file).write_bytes((dataset.folder / file).read_bytes()[:200])
    np.testing.assert_array_equal(prepare(settings, 0).features, expected)


def test_a_cache_that_cannot_be_written_names_the_variable(root):
    root.parent.write_text("a file where the folder should be")
    with pytest.raises(InputError, match="GRADWIRE_CACHE"):
        prepare(DataSettings(), 0)
