"""What a campaign's tables set against each other."""

import json

import pandas as pd
import pytest

import gradwire

SETTINGS = {"nodes": 3, "rounds": 1, "data.rows": 200, "model.name": "small-mlp"}
RULES = {
    "settings": SETTINGS,
    "grid": {"framework": ["federated", "gossip"], "aggregation.algorithm": ["fedavg", "fedadam"]},
}


def test_a_row_that_ignores_its_axis_is_marked_and_the_rules_can_be_the_rivals(tmp_path, caplog):
    done = gradwire.campaign(RULES, "compare=aggregation.algorithm", out=tmp_path, quiet=True)
    results = done.results.set_index(["framework", "aggregation.algorithm"])
    assert results.ignored.dropna().to_dict() == {("gossip", "fedadam"): "aggregation.algorithm"}
    said = "aggregation.algorithm (fedadam) has no effect in gossip"
    assert said in caplog.text
    assert said in (tmp_path / "report.html").read_text()
    table = pd.read_csv(tmp_path / "report/accuracy.csv", index_col="framework")
    assert table.stack().to_dict() == pytest.approx(results.accuracy.to_dict())


def test_rules_that_send_the_same_tie_on_the_wire(tmp_path):
    grid = {"aggregation.algorithm": ["fedavg", "median"]}
    gradwire.campaign({"settings": SETTINGS, "grid": grid}, out=tmp_path, quiet=True)
    for rule, size in [("fedavg", 171_010), ("median", 171_040)]:
        [path] = tmp_path.glob(f"*{rule}*/summary.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"socket_bytes": size}))
    card = gradwire.report(tmp_path).read_text().split("Cheapest on the wire")[1]
    assert "All are equal." in card.split("Lightest on the nodes")[0]


def test_only_an_axis_can_be_compared():
    with pytest.raises(gradwire.InputError, match="compare=nodes: name an axis"):
        gradwire.campaign(RULES, compare="nodes")


def test_a_comparison_takes_seeds(tmp_path, train):
    results = gradwire.compare(SETTINGS, "seeds=2", out=tmp_path / "out", quiet=True).results
    assert list(results.seed) == [0] * 6 + [1] * 6
    alone = train(SETTINGS, {"train.batch_size": 256}, framework="gossip", seed=1)
    assert results.model_sha256[10] == alone.summary["model_sha256"]
