import json
import subprocess
import sys

import pandas as pd
import pytest

from gradwire import inspect
from support import command


@pytest.fixture
def file(flows, tmp_path):
    pd.concat([flows, flows[:7]]).assign(id=range(207)).to_csv(tmp_path / "own.csv", index=False)
    return tmp_path / "own.csv"


def test_the_json_says_how_the_file_is_read(file):
    found = json.loads(command("inspect", file, "data.drop=rate", "--json").stdout)
    assert (found["rows"], found["label"]) == (207, "Label")
    assert found["classes"] == pd.read_csv(file)["Label"].value_counts().to_dict()
    assert found["features"] == ["Größe", "bytes", "site"]
    assert found["dropped"] == {"rate": "named in data.drop", "id": "an identifier"}
    assert found["dropped_rows"] == {"a duplicate": 7}


def test_it_agrees_with_what_a_run_prepares(file, load):
    found = inspect(file, seed=3, data={"sample": 0.5})
    dataset = load(file.read_bytes(), seed=3, sample=0.5)
    assert found.classes_used == dataset.description.class_counts
    assert found.encoded_features == dataset.features.shape[1]
    for part, counts in found.parts.items():
        labels = dataset.labels[getattr(dataset, part)]
        assert list(counts.values()) == [(labels == index).sum() for index in range(3)]


def test_a_file_of_one_class_is_shown_and_its_names_stay_text(flows, tmp_path):
    flows.assign(Label="\x1b[2J[bold]").to_csv(tmp_path / "one.csv", index=False)
    report = str(inspect(tmp_path / "one.csv"))
    assert "?[2J[bold]   200   200" in report
    assert "cannot train alone: every row of 'Label' has the single class" in report


def test_it_imports_neither_torch_nor_pandas(file):
    code = "import sys, gradwire as i; i.inspect(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, file], text=True).split()
    assert {"torch", "pandas", "pyarrow"}.intersection(modules) == {"pyarrow"}


def test_the_leaks_of_the_real_labelled_flows_are_dropped(real_data):
    found = inspect(real_data / "cicids2017" / "labelled-flows" / "baseline_ddos.csv")
    leaks = {"Flow ID", "Source IP", "Source Port", "Destination IP", "Timestamp"}
    assert set(found.dropped) == {*leaks, "Protocol"}
