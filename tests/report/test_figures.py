"""Values read back from the saved figures, by their own tick labels, as a reader would."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradwire.reporting import report
from gradwire.reporting.drawing.axes import Axis
from gradwire.reporting.palette import STYLES
from report.samples import enlarge, summaries

SCALE = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}


class Svg:
    def __init__(self, folder, name):
        root = ElementTree.parse(folder / "report" / f"{name}.svg").getroot()
        self.texts, self.paths = root.findall("{*}text"), root.findall("{*}path")

    def outlines(self, **attributes):
        found = [path for path in self.paths if attributes.items() <= path.attrib.items()]
        parts = [part for path in found for part in path.get("d").split("M")[1:]]
        return [np.array(re.findall(r"([\d.]+),([\d.]+)", part), float) for part in parts]

    def values(self, points):
        """On linear axes. A label's baseline is 0.35 of the font's size below its middle."""
        columns = []
        for index, (name, anchor, drop) in enumerate([("x", "middle", 0), ("y", "end", 2.45)]):
            labels = [text for text in self.texts if text.get("text-anchor") == anchor]
            ticks = [
                (float(text.get(name)) - drop, float(text.text.removeprefix("node-")))
                for text in labels
                if re.fullmatch(r"(node-)?[\d.]+", text.text)
            ]
            columns.append(np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), points[:, index]))
        return np.column_stack(columns)


def test_a_curve_passes_through_the_seeds_mean(campaign):
    runs = summaries(campaign).query("framework == 'splitfed' and tuning == 'l2'").folder
    expected = (
        pd.concat(pd.read_csv(run / "rounds.csv") for run in runs).groupby("round").loss.mean()
    )
    svg = Svg(campaign, "loss-by-round-l2")
    line = svg.outlines(stroke=STYLES["splitfed"].colour, fill="none")[0]
    np.testing.assert_allclose(svg.values(line), expected.reset_index(), atol=0.01)


def test_a_long_curve_keeps_a_dip_of_one_round(comparison, copy):
    run = enlarge(copy(comparison / "federated"), nodes=3, rounds=5000)
    rounds = pd.read_csv(run / "rounds.csv")
    rounds["accuracy"] = np.where(rounds["round"] == 3217, 0.1, 0.9)
    rounds.to_csv(run / "rounds.csv", index=False)
    svg = Svg(report(run).parent, "accuracy-by-round")
    line = svg.values(svg.outlines(stroke=STYLES["federated"].colour, fill="none")[0])
    assert len(line) < 500
    assert tuple(line[line[:, 1].argmin()]) == pytest.approx((3217, 0.1), rel=0.02)


def test_those_who_sat_out_are_marked_in_their_rounds(campaign):
    run = summaries(campaign).query("framework == 'gossip' and tuning == 'l2'").folder.iloc[0]
    svg = Svg(campaign, "who-was-out-l2-gossip")
    *boxes, _key = svg.outlines(fill="#9aa5b1")
    marked = svg.values(np.array([box.mean(axis=0) for box in boxes])).round()
    expected = pd.read_csv(run / "rounds.csv")[["round", "nodes_out"]].itertuples(index=False)
    assert [(x, f"node-{y + 0:.0f}") for x, y in marked] == list(expected)


def test_a_fault_is_marked_by_its_kind_until_its_victim_is_back(troubled):
    svg = Svg(troubled, "who-was-out")
    names = [text.text for text in svg.texts if text.get("text-anchor") == "start"]
    swatches = [path.get("fill") for path in svg.paths[-len(names) :]]
    marked = {}
    for why, colour in zip(names, swatches, strict=True):
        centres = np.array([box.mean(axis=0) for box in svg.outlines(fill=colour)[:-1]])
        marked[why] = sorted(svg.values(centres).round().tolist())
    aggregator = -1  # the line above node-0
    assert marked == {"killed": [[1, 1], [2, 1], [4, aggregator]], "disconnected": [[2, 2]]}


@pytest.mark.parametrize("framework", ["splitfed", "decentralized-splitfed"])
def test_each_edge_is_labelled_with_its_bytes(comparison, framework):
    links = pd.read_csv(comparison / framework / "traffic.csv")
    ends = [" ".join(sorted(pair)) for pair in zip(links.sender, links.receiver, strict=True)]
    labels = (text.text.split() for text in Svg(comparison, f"graph-{framework}").texts)
    shown = [float(label[0]) * SCALE[label[1]] for label in labels if len(label) == 2]
    assert sorted(shown) == pytest.approx(sorted(links.groupby(ends).socket_bytes.sum()), rel=0.005)


def test_a_row_of_the_confusion_matrix_is_a_true_class(comparison):
    counts = np.array(summaries(comparison).set_index("framework").confusion["gossip"])
    cells = [t.text for t in Svg(comparison, "confusion-gossip").texts if t.get("font-size")]
    shares = counts / counts.sum(axis=1, keepdims=True)
    assert cells == [f"{100 * share:.0f}" for share in shares.flat if share]


@given(st.lists(st.just(0) | st.floats(1e-6, 1e12), min_size=1, max_size=4))
def test_an_axis_spans_its_values_and_its_labels_tell_the_truth(values):
    axis = Axis.linear("", values)
    assert axis.start <= min(values) <= max(values) <= axis.end
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8
    assert [float(label) for label in axis.ticks.values()] == pytest.approx(list(axis.ticks))
