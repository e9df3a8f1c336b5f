import csv
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradwire_core.data import notation
from gradwire_core.data.formats import text, typed
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError
from gradwire_core.schema.data import DataSettings


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options)


def with_line(frame, position, line):
    lines = as_csv(frame).splitlines()
    lines.insert(position, line)
    return "\n".join(lines)


def with_cell(frame, column, value, row=150):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


def grouped(frame, separator):
    return frame.assign(bytes=[f"{n:,}".replace(",", separator) for n in frame["bytes"]])


def assert_same_rows(dataset, expected):
    for array in ("features", "labels", "train", "validation", "test"):
        np.testing.assert_array_equal(getattr(dataset, array), getattr(expected, array))


SAVED_AS = {
    "semicolons": lambda f: as_csv(f, sep=";"),
    "decimal commas": lambda f: as_csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: as_csv(f, decimal=","),
    "tabs": lambda f: as_csv(f, sep="\t"),
    "bars": lambda f: as_csv(f, sep="|"),
    "thousands commas": lambda f: as_csv(grouped(f, ",")),
    "thousands points": lambda f: as_csv(grouped(f, "."), sep=";", decimal=","),
    "thousands spaces": lambda f: as_csv(grouped(f, "\u202f"), sep=";", decimal=","),
    "byte-order mark": lambda f: as_csv(f).encode("utf-8-sig"),
    "windows-1252": lambda f: as_csv(f).encode("cp1252"),
    "crlf": lambda f: as_csv(f, lineterminator="\r\n"),
    "cr": lambda f: as_csv(f, lineterminator="\r"),
    "all quoted": lambda f: as_csv(f, quoting=csv.QUOTE_ALL),
    "padded": lambda f: as_csv(f).replace(",", ", "),
    "minus signs": lambda f: as_csv(f).replace("-", "\N{MINUS SIGN}"),
    "title": lambda f: "Flows, March\n\n" + as_csv(f),
    "padded title": lambda f: "Flows of March,,,,\n,,,,\n" + as_csv(f),
    "units": lambda f: with_line(f, 1, "mm,B,1/s,-,-"),
    "dashes for units": lambda f: with_line(f, 1, "-,-,-,,"),
    "empty rows": lambda f: with_line(f, 9, ",,,,\n\n  \n,,") + "\n,,,,\n" * 300,
    "footnote": lambda f: as_csv(f) + "End of report",
    "repeated header": lambda f: with_line(f, 50, ",".join(f.columns)),
    "years for names": lambda f: f.to_csv(index=False, header=[2021, 2022, 2023, "site", "Label"]),
    "upper-case header": lambda f: as_csv(f.rename(columns=str.upper)),
    "delimiter after rows": lambda f: as_csv(f, lineterminator=",\n").replace(",\n", "\n", 1),
    "delimiter after header": lambda f: as_csv(f).replace("\n", ",\n", 1),
    "pandas index": lambda f: f.to_csv(),
    "row names from R": lambda f: f.to_csv(index_label=False),
    "an inch mark": lambda f: as_csv(f.assign(id=["X", *"a" * 199])).replace("X", '5" disk'),
    "files joined with their marks": lambda f: "".join(
        "\ufeff" + as_csv(p) for p in (f[:9], f[9:])
    ),
    "json lines": lambda f: f.to_json(orient="records", lines=True),
    "json lines of texts": lambda f: f.astype(str).to_json(orient="records", lines=True),
    "notes of two lines": lambda f: as_csv(f.assign(id='one,\n"two"')),
}


@pytest.mark.parametrize("block_bytes", [300, text.BLOCK_BYTES])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_saved_another_way_gives_the_same_rows(
    flows, load, form, block_bytes, monkeypatch, tmp_path
):
    expected = load(flows)
    monkeypatch.setenv("GRADWIRE_CACHE", str(tmp_path))
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(typed, "BLOCK_BYTES", block_bytes)
    assert_same_rows(load(SAVED_AS[form](flows)), expected)


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "parquet", "csv.zst"])
def test_compressed_and_parquet_files_give_the_same_rows(flows, load, suffix, tmp_path):
    path = tmp_path / f"other.{suffix}"
    if suffix == "parquet":
        flows.astype({"site": "category"}).to_parquet(path)
    elif suffix == "csv.zst":
        path.write_bytes(pa.compress(as_csv(flows).encode(), "zstd", asbytes=True))
    elif suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("days/1.csv", as_csv(flows[:70]))
            archive.writestr("days/2.csv", as_csv(flows[70:]))
    else:
        flows.to_csv(path, index=False)
    assert_same_rows(prepare(DataSettings(path=path), 0), load(flows))

    with pytest.raises(InputError, match=r"cannot read .*torn"):
        load(path.read_bytes()[:-200], name=f"torn.{suffix}")


@pytest.mark.parametrize("pattern", ["days", "days/day-*"])
def test_several_files_are_one_table_whatever_their_forms(flows, load, pattern, tmp_path):
    folder = tmp_path / "days"
    folder.mkdir()
    (folder / "README.txt").write_text("Three days of flows.")
    flows[:70].to_csv(folder / "day-1.csv", index=False)
    flows[70:90].iloc[:, ::-1].to_csv(folder / "day-2.CSV", index=False, sep=";", decimal=",")
    flows[90:].rename(columns=str.lower).to_parquet(folder / "day-3.parquet")
    assert_same_rows(prepare(DataSettings(path=tmp_path / pattern), 0), load(flows))

    flows.drop(columns="rate").to_csv(folder / "day-4.csv", index=False)
    with pytest.raises(InputError, match=r"day-4\.csv and .*day-1\.csv differ .* 'rate'"):
        prepare(DataSettings(path=tmp_path / pattern), 0)


@pytest.mark.parametrize("cell", ["timeout", "#DIV/0!", "-", "Infinity", "-inf", "NaN", "NA", "?"])
def test_a_stray_word_or_infinity_is_an_empty_cell(flows, load, cell):
    assert_same_rows(load(with_cell(flows, "rate", cell)), load(with_cell(flows, "rate", "")))


def test_a_stray_word_is_reported(flows, load):
    notes = load(with_cell(flows, "rate", "timeout")).description.notes
    assert any("'rate'" in note and "'timeout'" in note for note in notes)


def test_a_column_that_starts_with_numbers_can_turn_out_to_be_text(flows, load, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 300)
    marks = ["52", "4"] * 25 + ["cs0", "ef", ""] * 50
    dataset = load(flows.assign(site=marks))
    assert dataset.encoder["categories"] == [{"column": "site", "values": ["4", "52", "cs0", "ef"]}]
    expected = pd.get_dummies(marks)[["4", "52", "cs0", "ef"]]
    np.testing.assert_array_equal(dataset.features[:, 3:], expected)


def test_lines_that_are_no_rows_are_reported_and_not_counted(flows, load):
    description = load(with_line(flows, 9, ",,,,\n" + ",".join(flows) + "\nPage 2")).description
    assert (description.rows_read, description.dropped_rows) == (200, {})
    assert "empty lines (1), lines of text (1), repeated headers (1)" in description.notes[0]


def test_a_file_with_no_header_needs_only_its_label(flows, load):
    flows.loc[0, ["Größe", "bytes", "site"]] = None  # as empty as a title
    assert_same_rows(
        load("Rows,200\n" + as_csv(flows, header=False), label="column_5"), load(flows)
    )


@pytest.mark.parametrize("columns", [["rate", "site", "Label"], ["site", "Label"]])
@pytest.mark.parametrize("header", [False, True])
def test_columns_can_be_named(flows, load, columns, header):
    named = load(as_csv(flows[columns], header=header), columns=columns, duplicates="keep")
    assert named.encoder == load(flows[columns], duplicates="keep").encoder
    with pytest.raises(InputError, match=r"5 cells where .* correct data.columns"):
        load(as_csv(flows, header=False), columns=columns)


def test_json_records_may_nest_and_leave_out_fields(flows, load, monkeypatch):
    monkeypatch.setattr(typed, "BLOCK_BYTES", 300)
    flows.loc[:99, "rate"] = np.nan
    records = [
        {"flow": row.drop("Label").dropna().to_dict(), "tags": ["a"], "Label": row["Label"]}
        for _, row in flows[["bytes", "site", "rate", "Label"]].iterrows()
    ]
    expected = load(pd.json_normalize(records).drop(columns="tags"))
    dataset = load("\n".join(map(json.dumps, records)), name="flows.jsonl")
    assert_same_rows(dataset, expected)
    assert dataset.description.dropped_columns == {"tags": "lists, and not single values"}


def test_files_may_differ_in_encoding_and_json_in_its_fields(flows, load, tmp_path):
    flows = flows.rename(columns={"Größe": "size"})
    flows.loc[150:, "rate"] = np.nan
    (tmp_path / "a1.csv").write_bytes(as_csv(flows[:100]).encode())
    (tmp_path / "a2.csv").write_bytes(as_csv(flows[100:150]).encode("cp1252"))
    flows[150:].drop(columns="rate").to_json(tmp_path / "a3.jsonl", orient="records", lines=True)
    dataset, expected = prepare(DataSettings(path=tmp_path), 0), load(flows)
    assert_same_rows(dataset, expected)
    assert dataset.encoder == expected.encoder


def test_a_stray_word_among_json_numbers_is_an_empty_cell(flows, load):
    lines = with_cell(flows, "rate", "timeout").to_json(orient="records", lines=True)
    assert_same_rows(load(lines), load(with_cell(flows, "rate", "")))


def test_a_column_of_few_numbers_and_many_dashes_holds_numbers(flows, load):
    dashes = flows.assign(ttl=["-", "-", "64", "128"] * 50)
    assert_same_rows(load(dashes), load(dashes.replace("-", "")))


def test_true_and_false_are_numbers(flows, load):
    flags = flows["Größe"] > 0
    assert_same_rows(load(flows.assign(on=flags)), load(flows.assign(on=flags.astype(int))))


@given(st.decimals(-(10**9), 10**9, places=2))
def test_numbers_are_read_under_either_decimal_mark(number):
    english = f"{number:,}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert notation.parse(english, ".") == notation.parse(german, ",") == float(number)


def in_a_workbook(frame):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("sheet1.xml", as_csv(frame))
    return buffer.getvalue()


REFUSED = {
    "no header.*data.label=column_5": lambda f: as_csv(f, header=False),
    "not a whole JSON record": lambda f: f.to_json(orient="records", lines=True)[:-9],
    "one JSON array": lambda f: f.to_json(orient="records"),
    "JSON other than records": lambda f: f.to_json(orient="records", lines=True) + "5",
    "it has 6,000 columns": lambda f: "".join(f'{{"key{n}": 1}}\n' for n in range(6000)),
    "no #fields line": lambda f: "#separator \\x09\n1\t2\n",
    "no table in it": lambda f: "",
    "no row has a value in the label": lambda f: as_csv(f[:0]),
    "UTF-16": lambda f: as_csv(f).encode("utf-16"),
    "a workbook": in_a_workbook,
    "header has 5 cells, and this row has 3: '1,2,3'": lambda f: with_line(f, 99, "1,2,3"),
    "header has 2 cells": lambda f: "rate,Label\n1,5,Scan\n1,75,Normal\n",
    "this row has 2": lambda f: with_line(f, 99, "1,Köln").encode("cp1252"),
    "never closed: '\"1,2": lambda f: with_line(f, 99, '"1,2,3,Oslo,Scan'),
    "quotation mark is never closed": lambda f: with_line(f, 99, '1,2,3,Oslo,"Scan'),
    "'rate' holds '1,5'": lambda f: with_cell(f, "rate", "1,5"),
    r"'rate' holds '[\d.]+%'": lambda f: f.assign(rate=f["rate"].astype(str) + "%"),
    r"'rate' holds '[\d.]+ ms'": lambda f: f.assign(rate=f["rate"].astype(str) + " ms"),
    "whether '1,250' has a decimal mark": lambda f: "a;Label\n1,250;x\n",
    "single class 'Normal'": lambda f: f.assign(Label="Normal"),
    "too few rows": lambda f: f.drop_duplicates("Label"),
    r"data\.label\. Candidates are 'kind'": lambda f: f.rename(columns={"Label": "kind"}),
    "no feature is left": lambda f: f[["Label"]].assign(id=1),
    "limit is 5,000": lambda f: ",".join(f"c{n}" for n in range(5001)) + "\n",
    "more than 1,000 different values": lambda f: pd.DataFrame({"a": 1, "Label": range(1001)}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(flows, load, cause):
    with pytest.raises(InputError, match=cause):
        load(REFUSED[cause](flows))


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.csv", "no file"), ("*.csv", "no file"), ("", "holds no CSV")]
)
def test_a_path_with_no_table_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        prepare(DataSettings(path=tmp_path / name), 0)
