import csv
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.metrics import confusion_matrix, f1_score, log_loss

from gradwire import InputError, Run, predict
from gradwire_core.data.formats import text
from gradwire_core.models import beamforming_mlp, nids_cnn
from support import command


@pytest.fixture
def scored(run, tmp_path):
    def score(content, run=run, **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / "new.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return predict(run, tmp_path / "new.csv", **options)

    return score


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.folder, tmp_path / "copy")


def test_the_test_rows_give_the_runs_test_scores(run, rows):
    truth, classes = rows["Label"][400:], run.summary["data"]["classes"]
    file = run.folder.parent / "test.csv"
    answers = {name: predict(run, file, model=name) for name in ("node-0", "node-1")}
    confusion = sum(
        confusion_matrix(truth, a["prediction"], labels=classes) for a in answers.values()
    )
    assert confusion.tolist() == run.summary["confusion"]
    losses = [log_loss(truth.map(classes.index), a.iloc[:, 1:]) for a in answers.values()]
    assert np.mean(losses) == pytest.approx(run.summary["loss"], rel=1e-5)
    assert losses[0] != losses[1]
    assert predict(run, file).equals(answers[run.summary["model"]["saved"]])


def test_probabilities_are_those_of_pandas_and_plain_torch(run, rows):
    encoder = json.loads((run.folder / "encoder.json").read_bytes())
    fitted = encoder["numbers"]
    numbers = rows[fitted["columns"]].fillna(pd.Series(fitted["fill"], fitted["columns"]))
    numbers = (np.sign(numbers) * np.log1p(numbers.abs()) - fitted["center"]) * fitted["scale"]
    hot = [rows[c["column"]] == value for c in encoder["categories"] for value in c["values"]]
    model = nids_cnn.build(encoder["features"], 3)
    model.load_state_dict(load_file(run.folder / "model.safetensors"))
    expected = model(torch.tensor(np.column_stack([numbers, *hot]), dtype=torch.float32)).softmax(1)
    answers = predict(run, rows)
    assert list(answers) == ["prediction", "p_Normal", "p_=1+1", "p_Störung"]
    np.testing.assert_allclose(answers.iloc[:, 1:], expected.detach(), atol=1e-5)


def test_a_released_run_gives_its_test_score(released, released_test_rows):
    answers, truth = predict(released, released_test_rows), released_test_rows["label"]
    summary = Run(released).summary
    assert (answers["prediction"] == truth).mean() == summary["accuracy"]
    assert f1_score(truth, answers["prediction"], average="macro") == pytest.approx(
        summary["macro_f1"]
    )


def test_a_model_with_one_logit_gives_two_probabilities(released, released_test_rows, tmp_path):
    folder = shutil.copytree(released, tmp_path / "binary")
    encoder = json.loads((folder / "encoder.json").read_bytes())
    (folder / "encoder.json").write_text(json.dumps(encoder | {"classes": ["no", "yes"]}))
    weights = beamforming_mlp.build(encoder["features"], 2).state_dict()
    weights |= {"output.weight": torch.zeros(1, 16), "output.bias": torch.tensor([3.0]).log()}
    save_file(weights, folder / "model.safetensors")
    answer = predict(folder, released_test_rows).iloc[0]
    assert list(answer) == ["yes", pytest.approx(0.25), pytest.approx(0.75)]


SAVED_AS = {
    "other order, no label": lambda f: f.iloc[:, -2::-1],
    "upper case": lambda f: f.rename(columns=str.upper),
    "german": lambda f: f.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "title and empty rows": lambda f: "Flows\n\n" + f.to_csv(index=False) + ",,,,,\n\n,,,,,\n",
    "repeated header": lambda f: f[:70].to_csv(index=False) + f[70:].to_csv(index=False),
    "marks with a point": lambda f: f.replace({"mark": {"4": "4.0"}}),
    "infinities": lambda f: f.fillna({"bytes": np.inf}),
    "json lines": lambda f: f.to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_saved_another_way_gives_the_same_answers(rows, scored, form, monkeypatch):
    expected = scored(rows[:150], carry="id")
    monkeypatch.setattr(text, "BLOCK_BYTES", 1500)
    answers = scored(SAVED_AS[form](rows[:150]), carry="id")
    pd.testing.assert_frame_equal(answers.rename(columns={"ID": "id"}), expected, atol=1e-6)
    assert list(expected["id"]) == list(rows["id"][:150])


def test_every_row_is_answered_and_what_is_odd_is_reported(rows, scored, capsys):
    odd = pd.concat([rows[:3], rows[:1], pd.DataFrame({"id": ["NA"]})]).astype(object)
    blank = odd.copy()
    odd.iloc[1, 2:4], blank.iloc[1, 2:4] = ["timeout", "Atlantis"], None
    answers = scored(odd, carry=["id"])
    notes = capsys.readouterr().err
    assert list(answers["id"]) == ["0000", "0001", "0002", "0000", "NA"]
    assert answers.equals(scored(blank, carry=["id"]))
    assert "'bytes' (cells: 1), such as 'timeout'" in notes
    assert "'site' (cells: 1), such as 'Atlantis'" in notes
    assert list(scored(rows[:0])) == list(answers)[1:]


def test_a_json_record_may_leave_out_an_empty_field(rows, scored, capsys):
    record = rows[:1].drop(columns="bytes").to_json(orient="records", lines=True)
    assert scored(record).equals(scored(rows[:1]))
    assert "has 'bytes'" in capsys.readouterr().err


def test_json_dates_are_carried_as_written(rows, scored):
    lines = rows[:2].assign(at=[{"day": "2024-03-01", "zone": None}] * 2, tags=[[], ["a"]])
    answers = scored(lines.to_json(orient="records", lines=True), carry="at.day")
    assert list(answers["at.day"]) == ["2024-03-01"] * 2


def test_rows_with_no_header_are_scored_with_or_without_their_label(rows, scored, copy):
    settings = (copy / "experiment.yaml").read_text("utf-8")
    named = settings.replace("columns: []", "columns: [id, Label, Größe, bytes, site, mark]")
    (copy / "experiment.yaml").write_text(named, "utf-8")
    moved = rows.iloc[:50, [0, 5, 1, 2, 3, 4]]
    for frame in (moved, moved.drop(columns="Label")):
        assert scored(frame.to_csv(index=False, header=False), copy).equals(scored(moved))


def test_the_command_writes_text_that_stays_text(run, rows, tmp_path):
    notes = ["=1+1", "@SUM(A1)", "-2+3", " +cmd", "-1.5e3", "-", 'a,"b"\nc', "007"]
    rows[:8].assign(**{"=note": notes}).to_csv(tmp_path / "new.csv", index=False)
    done = command("predict", run.folder, tmp_path / "new.csv", "--carry", "=note,Label")
    header, *lines = csv.reader(io.StringIO(done.stdout))
    assert header[:3] == ["'=note", "Label", "prediction"]
    assert [line[0] for line in lines] == [*(f"'{note}" for note in notes[:4]), *notes[4:]]
    assert not any(cell.startswith("=") for line in lines for cell in line)
    assert "Scored 8 rows" in done.stderr


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
def test_an_output_file_is_whole_and_replaces_nothing(rows, scored, tmp_path, name, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1500)
    out = tmp_path / "answers" / name
    with pytest.raises(InputError, match="this row has 2"):
        scored(rows.to_csv(index=False) + "1,2\n", out=out)
    assert not list(out.parent.iterdir())
    scored(rows, out=out)
    with pytest.raises(InputError, match="never overwritten"):
        scored(rows[:1], out=out)
    written = (pd.read_parquet if name.endswith("parquet") else pd.read_csv)(out)
    np.testing.assert_allclose(written.iloc[:, 1:], scored(rows).iloc[:, 1:], rtol=1e-6)


REFUSED = {
    "lacks the columns 'bytes'": (lambda f: f.drop(columns="bytes"), {}),
    "add a first line": (lambda f: f.to_csv(header=False), {}),
    "'bytes' holds '12%'": (lambda f: f.assign(bytes="12%"), {}),
    "never closed": (lambda f: f.to_csv(index=False).replace("Normal", '"Normal', 1), {}),
    "--carry: .* nearest are 'site'": (lambda f: f, {"carry": "sight"}),
    "a column 'prediction' of its own": (lambda f: f.assign(prediction=1), {"carry": "prediction"}),
    "only 'node-0', 'node-1'": (lambda f: f, {"model": "../model"}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_rows_that_cannot_be_scored_are_refused(rows, scored, cause):
    change, options = REFUSED[cause]
    with pytest.raises(InputError, match=cause):
        scored(change(rows), **options)


@pytest.mark.parametrize("file", ["model.safetensors", "encoder.json", "summary.json"])
def test_a_damaged_run_is_refused(rows, copy, file):
    (copy / file).write_bytes((copy / file).read_bytes()[:300])
    with pytest.raises(InputError, match=r"is damaged|does not hold the run's model"):
        predict(copy, rows)
