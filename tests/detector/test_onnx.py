import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd

import gradwire
from gradwire import predict
from support import command


def assert_same_answers(graph, run, frame, **options):
    session = onnxruntime.InferenceSession(graph)
    feed = {
        column.name: frame[column.name].fillna("").to_numpy(object)
        if column.type == "tensor(string)"
        else frame[column.name].to_numpy(float)
        for column in session.get_inputs()
    }
    classes, probabilities = session.run(["prediction", "probabilities"], feed)
    expected = predict(run, frame, **options)
    assert list(classes) == list(expected["prediction"])
    names = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    np.testing.assert_allclose(probabilities, expected[[f"p_{n}" for n in names]], atol=1e-4)


def test_onnxruntime_answers_raw_columns_as_predict_does(run, rows):
    odd = rows[:6].assign(bytes=[np.inf, -np.inf, 1e300, -1e300, -5, 0], site="Atlantis")
    model = gradwire.export("onnx", run, model="node-1")
    for frame in (pd.concat([rows, odd]), rows[:1]):
        assert_same_answers(model, run, frame, model="node-1")
    assert b"site-packages" not in model


def test_the_example_in_the_docs_runs_on_a_released_run(
    released, released_test_rows, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    done = command("export", "onnx", released)
    assert (done.stdout, done.stderr) == ("Wrote model.onnx\n", "")
    released_test_rows.to_csv("new.csv")
    page = (Path(__file__).parents[2] / "docs" / "detector.md").read_text("utf-8")
    exec(page.split("```python")[-1].split("```")[0], example := {})
    accuracy = np.mean(example["prediction"] == released_test_rows["label"])
    assert accuracy == gradwire.Run(released).summary["accuracy"]
    assert command("export", "onnx", released).returncode == 2


def test_a_scaler_with_no_logarithm(released, released_test_rows, tmp_path):
    folder = shutil.copytree(released, tmp_path / "copy")
    encoder = json.loads((folder / "encoder.json").read_bytes())
    (folder / "encoder.json").write_text(json.dumps(encoder | {"scaler": "minmax", "clip": 3.0}))
    assert_same_answers(gradwire.export("onnx", folder), folder, released_test_rows)
