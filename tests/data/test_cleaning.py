import numpy as np
import pandas as pd
import pytest

from gradwire_core.data.leaks import RISING
from gradwire_core.errors import InputError


def test_columns_that_leak_are_dropped_with_their_reasons(flows, load):
    random = np.random.default_rng(1)
    hosts = [f"10.0.0.{n}" for n in random.integers(9, size=200)]
    leaks = {
        "Flow ID": ("an identifier", random.random(200)),
        "token": ("an identifier", [f"k{n}x" for n in range(200)]),
        "n": ("a row number", [*range(100), *range(100)]),
        "position": ("a row number", random.permutation(200)),
        "offset": (RISING, random.integers(2, 999, 200).cumsum()),
        "elapsed": (RISING, random.random(200).cumsum()),
        "closed": ("a timestamp", [np.nan, *random.uniform(1.70e12, 1.71e12, 199)]),
        "IPV4_SRC_ADDR": ("an address", random.random(200)),
        "peer": ("an address", hosts),
        "Timestamp": ("a timestamp", random.random(200)),
        "seen": ("a timestamp", pd.date_range("2024-03-01", periods=200, freq="h")),
        "noted": ("a timestamp", pd.date_range("2024-03-01", periods=200).strftime("%d %b %Y")),
        "serial": ("a timestamp", random.integers(45_300, 45_400, 200)),
        "epoch": ("a timestamp", random.uniform(1.70e9, 1.71e9, 200)),
        "difficulty": ("another label", random.integers(22, size=200)),
        "binary_label": ("another label", random.integers(2, size=200)),
        "bad": ("the label under other names", flows["Label"] != "Normal"),
        "tool": ("the label under other names", flows["Label"] + flows["site"]),
    }
    dataset = load(flows.assign(**{name: values for name, (_, values) in leaks.items()}))
    assert dataset.description.dropped_columns == {name: why for name, (why, _) in leaks.items()}
    np.testing.assert_array_equal(dataset.features, load(flows).features)


def test_keep_restores_a_column_and_drop_removes_one(flows, load):
    frame = flows.assign(id=range(200), peer=["10.0.0.1", "10.0.0.2"] * 100)
    dataset = load(frame, keep=["ID", "peer"], drop=["Rate", "site"])
    assert dataset.encoder["numbers"]["columns"] == ["Größe", "bytes", "id"]
    assert [text["column"] for text in dataset.encoder["categories"]] == ["peer"]


def test_text_with_too_many_values_is_dropped_or_refused(flows, load):
    frame = pd.concat([flows] * 6).assign(url=[f"/page{n}" for n in range(1200)])
    assert "more than 1,000" in load(frame).description.dropped_columns["url"]
    with pytest.raises(InputError, match=r"'url' .* data\.keep"):
        load(frame, keep=["url"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"label": "lable"}, r"data\.label: .* nearest are 'Label'"),
        ({"keep": ["byte"]}, r"data\.keep: .* nearest are 'bytes'"),
        ({"drop": ["rat"]}, r"data\.drop: .* nearest are 'rate'"),
        ({"drop": ["label"]}, "is the label"),
        ({"keep": ["rate"], "drop": ["rate"]}, "both name 'rate'"),
        ({"benign": "Norml"}, r"data\.benign: .* nearest are 'Normal'"),
        ({"label": "site", "task": "binary"}, r"name it with data\.benign"),
    ],
)
def test_settings_that_do_not_fit_the_file_are_refused(flows, load, settings, cause):
    with pytest.raises(InputError, match=cause):
        load(flows, **settings)


def test_labels_that_differ_in_case_or_spacing_are_one_class(flows, load):
    labels = ["Port Scan"] * 60 + ["portscan", " PORT  SCAN "] * 20 + ["benign"] * 99 + [""]
    description = load(flows.assign(Label=labels)).description
    assert description.class_counts == {"benign": 99, "Port Scan": 100}
    assert description.dropped_rows == {"no label": 1}
    assert description.rows_read == 200


def test_a_class_may_have_the_name_of_its_column(flows, load):
    frame = flows.drop(columns="Label").assign(Attack=["Attack", "Benign"] * 100)
    twice = frame[:99].to_csv(index=False) + frame[99:].to_csv(index=False)
    description = load(twice).description
    assert description.class_counts == {"Benign": 100, "Attack": 100}
    assert "repeated headers (1)" in description.notes[0]


def test_a_binary_task_sets_the_benign_class_against_the_rest(flows, load):
    dataset = load(flows, task="binary")
    assert (dataset.classes, dataset.benign) == (("Normal", "Attack"), 0)
    np.testing.assert_array_equal(dataset.labels, flows["Label"] != "Normal")
    assert load(flows, task="binary", benign="scan").description.class_counts["Scan"] == 50


@pytest.mark.parametrize(("column", "benign"), [("Label", 0), ("is_attack", 0), ("Passed", None)])
def test_zero_is_benign_only_in_a_column_that_flags_attacks(flows, load, column, benign):
    frame = flows.drop(columns="Label").assign(**{column: ["1", "0", "1.0", "0.0"] * 50})
    dataset = load(frame, label=column, task="binary")
    assert (dataset.classes, dataset.benign) == (("0", "1"), benign)


def test_duplicates_are_those_that_pandas_finds(load):
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.choice([0.0, -0.0, 1, np.nan], (600, 4)), columns=list("abcd"))
    frame["Label"] = random.choice(["x", "y"], 600)
    unique = frame.drop_duplicates()
    dataset = load(frame.assign(id=range(600)))
    assert dataset.description.dropped_rows == {"a duplicate": 600 - len(unique)}
    np.testing.assert_array_equal(dataset.features, load(unique, duplicates="keep").features)

    kept = load(frame, duplicates="keep")
    right = frame.fillna(9).value_counts().groupby(list("abcd")).max().sum()
    involved = (frame.fillna(9).groupby(list("abcd"))["Label"].transform("nunique") > 1).sum()
    cost = f"{involved} rows, so no model can be right on more than {right} of the 600"
    assert f"{cost} (accuracy {right / 600:.4f})" in " ".join(kept.description.notes)
    assert dataset.description.class_counts_read == frame["Label"].value_counts().to_dict()
    before, after = (len(rows.query("Label == 'x'")) for rows in (frame, unique))
    assert f"x {before} to {after}" in dataset.description.notes[-1]
    assert dataset.description.class_counts == unique["Label"].value_counts().to_dict()


def test_incomplete_rows_can_be_dropped(flows, load):
    flows.loc[:9, "rate"] = np.inf
    flows.loc[5:14, "Größe"] = np.nan
    dataset = load(flows, incomplete="drop")
    assert dataset.description.dropped_rows == {"an empty or infinite number": 15}
    np.testing.assert_array_equal(dataset.features, load(flows[15:]).features)

    flows.loc[flows["Label"] == "Normal", "rate"] = np.nan
    dataset = load(flows, incomplete="drop")
    assert (dataset.classes, dataset.benign) == (("Scan", "Störung"), None)
    with pytest.raises(InputError, match="leaves no row"):
        load(flows.assign(rate=np.nan), incomplete="drop")


def test_a_quantity_is_no_label(flows, load):
    with pytest.raises(InputError, match="'rate' has 200 different values in 200 rows"):
        load(flows, label="rate")


def test_labels_are_merged_into_families(flows, load):
    labels = np.resize(["ok", "DoS Hulk", "dos slow", "DoS", "Scan", "Bot[1]"], 200)
    families = {"DoS": ["DoS ?*", "teardrop"], "Benign": "OK", "Bot": ["Bot[1]"]}
    dataset = load(flows.assign(Label=labels), families=families)
    merged = np.resize(["Benign", "DoS", "DoS", "DoS", "Scan", "Bot"], 200)
    assert [dataset.classes[label] for label in dataset.labels] == list(merged)
    assert dataset.benign == 0
    assert "No label matches these in data.families: 'teardrop'." in dataset.description.notes
    with pytest.raises(InputError, match="'Scan' in both 'A' and 'B'"):
        load(flows, families={"A": ["Scan"], "B": ["S*"]})


def test_a_kind_of_attack_that_is_empty_for_benign_rows_loses_none(flows, load):
    kinds = flows["Label"].replace("Normal", "")
    frame = flows.assign(Label=(kinds != "").astype(int), attack_type=kinds)
    assert load(frame).description.class_counts == load(flows).description.class_counts
    frame.loc[kinds == "Scan", "attack_type"] = ""
    assert load(frame).description.dropped_rows == {"no label": 50}
