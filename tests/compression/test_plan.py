import io

import pandas as pd
import pytest

import gradwire
from support import SMALL, TINY, command, words


@pytest.fixture(scope="module")
def table():
    return gradwire.plan(SMALL, node_flops="100k", quiet=True)


def test_it_has_a_row_for_each_framework_cut_and_earlier_layer(table):
    rows = table.framework.value_counts().to_dict()
    assert rows == dict.fromkeys(["centralized", "federated", "gossip"], 1) | dict.fromkeys(
        ["split", "splitfed", "decentralized-splitfed"], 1 + 2 + 3 + 4 + 5 + 6
    )
    [early] = table.query("framework == 'split' and cut == 'conv1'").dropna().itertuples()
    assert (early.node_parameters, early.node_flops_per_row) == (19 * 128 + 512, 2 * 18 * 128)


def test_any_row_is_what_the_run_then_does(table, train):
    chosen = table.query("framework == 'splitfed' and cut == 'dense1' and handoff == 'pool'").iloc[
        0
    ]
    summary = train(framework="splitfed", model={"cut": "dense1", "handoff": "pool"}).summary
    assert (chosen.payload_bytes, chosen.flops_per_node, chosen.node_parameters) == (
        summary["payload_bytes"],
        summary["flops_per_node"],
        summary["model"]["node_parameters"],
    )


def test_it_recommends_the_cheapest_within_the_budget(table):
    [best] = table[table.recommended].itertuples()
    assert best.node_flops_per_row <= 100e3
    assert best.payload_bytes == table.query("node_flops_per_row <= 100e3").payload_bytes.min()
    assert not gradwire.plan(TINY, node_flops=10, quiet=True).recommended.any()
    with pytest.raises(gradwire.InputError, match="--node-flops=lots: must be a number"):
        gradwire.plan(node_flops="lots")
    with pytest.raises(gradwire.InputError, match="'conv9' is no layer"):
        gradwire.plan("model.handoff=conv9")


@pytest.mark.parametrize("framework", ["federated", "split", "splitfed"])
def test_on_a_very_slow_link_the_time_is_the_bytes_over_the_rate(framework):
    link = {"uplink": "1kbit", "downlink": "1kbit"}
    alone = TINY | {"nodes": 1, "model.cut": "dense2", "framework": framework}
    [row] = gradwire.plan(alone, network=link, quiet=True).itertuples()
    assert row.seconds == pytest.approx(8 * row.payload_bytes / 1000, rel=0.01)


def test_the_command_prints_a_table_or_csv_and_writes_nothing(tmp_path):
    settings = [*words(TINY), "aggregation.algorithm=median", "network.profile=iot"]
    text = command("plan", *settings, cwd=tmp_path).stdout
    assert "Left out gossip: aggregation.algorithm=median needs a majority" in text
    assert "The fastest: framework=" in text
    figures = pd.read_csv(io.StringIO(command("plan", *words(TINY), "--csv", cwd=tmp_path).stdout))
    assert list(figures.payload_bytes) == list(gradwire.plan(TINY, quiet=True).payload_bytes)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("handoff", "expected"),
    [
        ("none", dict.fromkeys(["projection", "conv1", "conv2", "pool", "dense1", "dense2"], "-")),
        ("conv2", {"conv2": "-"} | dict.fromkeys(["pool", "dense1", "dense2"], "conv2")),
        (
            "auto",
            dict.fromkeys(["projection", "dense1", "dense2"], "-")
            | dict.fromkeys(["conv1", "conv2", "pool"], "projection"),
        ),
    ],
)
def test_a_chosen_hand_off_is_applied_to_each_cut_that_it_suits(handoff, expected):
    rows = gradwire.plan(framework="split", model={"handoff": handoff}, quiet=True).fillna("-")
    assert dict(zip(rows.cut, rows.handoff, strict=True)) == expected
