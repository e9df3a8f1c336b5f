"""What a report says, against pandas on the runs' own files."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import gradwire
from gradwire.reporting import report
from gradwire.reporting.sections.convergence import curve
from gradwire.reporting.study import Study
from report.samples import TUNING, change_json, change_settings, summaries, table, words

BY = ["tuning", "framework"]


def by_group(folder, name):
    return table(folder, name).replace(f"'{TUNING}", TUNING).set_index(BY).sort_index()


@pytest.mark.parametrize(
    ("name", "column", "figure"),
    [
        ("scores", "test accuracy", "accuracy"),
        ("scores", "test macro F1", "macro_f1"),
        ("detection", "macro recall", "macro_recall"),
        ("traffic-totals", "socket bytes", "socket_bytes"),
        ("computation", "FLOPs per node", "flops_per_node"),
    ],
)
def test_means_and_deviations_are_over_the_seeds(campaign, name, column, figure):
    expected = summaries(campaign).groupby(BY)[figure].agg(["mean", "std"])
    shown = by_group(campaign, name)
    assert list(shown.index) == list(expected.index)
    np.testing.assert_allclose(shown[[column, f"{column} sd"]], expected, atol=1e-12)


def test_the_best_round_and_the_papers_figures_stand_beside_the_test_score(campaign):
    runs = summaries(campaign)
    runs["best"] = [pd.read_csv(folder / "rounds.csv").accuracy.max() for folder in runs.folder]
    shown = by_group(campaign, "scores")
    np.testing.assert_allclose(shown["best validation accuracy"], runs.groupby(BY).best.mean())
    assert shown["published accuracy"].dropna().to_dict() == {
        ("l2", "federated"): "0.9711",
        ("l2", "gossip"): ">0.974",
    }
    published = by_group(campaign, "traffic")["published (MB)"]
    assert published.dropna().to_dict() == {("l2", "splitfed"): 32.6}
    assert "from Smith & Jones" in words(campaign / "report.html")


def test_the_papers_formula_stands_beside_what_was_sent(comparison):
    shown = table(comparison, "traffic").set_index("framework")
    sizes = summaries(comparison).set_index("framework").model
    whole, front = (4e-6 * sizes[name]["node_parameters"] for name in ("federated", "split"))
    batch = 2 * 256 * 64_512 / 1e6  # the paper's own numbers
    assert shown["formula (MB)"].dropna().to_dict() == pytest.approx(
        {"federated": 2 * whole, "split": batch, "splitfed": batch + 2 * front, "gossip": 5 * whole}
    )
    for framework, row in shown.iterrows():
        links = pd.read_csv(comparison / framework / "traffic.csv")
        sent = links[["payload_bytes", "socket_bytes"]].sum() / (3 * 2) / 1e6
        assert list(row[["payload (MB)", "socket (MB)"]]) == pytest.approx(list(sent))
    assert len(shown) == 5


def test_both_counts_of_flops_are_shown(comparison):
    shown = table(comparison, "computation").set_index("framework")
    ours = summaries(comparison).set_index("framework").model.str["node_flops_per_row"]
    assert shown["node FLOPs a row"].to_dict() == ours.to_dict()
    assert list(shown["the paper's count"][["federated", "split"]]) == [6.48e6, 0.246e6]


def test_one_seed_claims_no_spread_and_pooling_wins_no_cost(comparison):
    opening = words(comparison / "report.html", 'id="answer">', "</section>")
    runs = summaries(comparison).set_index("framework")
    assert f"Cheapest on the wire {runs.socket_bytes.drop('centralized').idxmin()} " in opening
    assert "Lightest on the nodes split splitfed decentralized-splitfed" in opening
    assert "one seed has no spread" in opening
    assert "±" not in words(comparison / "report.html")


def test_only_a_ring_of_three_is_called_complete(comparison, campaign):
    remark = "A ring of three is a complete graph"
    assert remark in words(comparison / "report.html")
    assert remark not in words(comparison / "gossip/report.html") + words(campaign / "report.html")


@pytest.mark.parametrize(
    ("gossip", "verdict"),
    [
        ((0.10, 0.12), "The lead is beyond the seeds' spread"),
        ((0.10, 0.90), "The lead over gossip is within the seeds' spread"),  # though it is last
    ],
)
def test_a_lead_is_set_against_every_rivals_spread(campaign, copy, gossip, verdict):
    folder = copy(campaign)
    scores = {"centralized": (0.7, 0.71), "federated": (0.8, 0.82), "splitfed": (0.6, 0.61)}
    for run in summaries(folder).itertuples():
        accuracy = (scores | {"gossip": gossip})[run.framework][run.seed]
        change_json(run.folder / "summary.json", accuracy=accuracy)
    expected = f"federated 0.8100 ± 0.0141 Next is centralized, at 0.7050 ± 0.0071. {verdict}."
    assert f"Most accurate {expected}" in words(report(folder, files=False))


def test_a_curve_is_the_mean_as_far_as_every_seed_ran(campaign, copy):
    folder = copy(campaign)
    runs = summaries(folder).query("framework == 'gossip' and tuning == 'l2'").folder
    shorter = runs.iloc[0] / "rounds.csv"
    pd.read_csv(shorter).head(2).to_csv(shorter, index=False)
    rounds = [pd.read_csv(run / "rounds.csv").head(2) for run in runs]
    rounds = pd.concat(one.assign(sent=one.socket_bytes.cumsum()) for one in rounds).groupby(
        "round"
    )
    drawn = curve(Study(folder).scenarios[1].groups[-1], "loss", "socket_bytes")
    np.testing.assert_allclose(drawn.x, rounds.sent.mean())
    np.testing.assert_allclose(drawn.upper, rounds.loss.mean() + rounds.loss.std())
    assert "as far as all of them ran" in words(report(folder, files=False))


def test_runs_that_differ_in_more_than_the_seed_are_never_averaged(campaign, copy):
    folder = copy(campaign)
    odd_one = summaries(folder).query("framework == 'gossip' and tuning == 'l2'").iloc[0]
    change_settings(odd_one.folder, rounds=99)
    assert "Runs differ in rounds" in words(report(folder))
    shown = table(folder, "scores").query("framework == 'gossip' and tuning == 'l2'")
    assert list(shown.seeds) == [1, 1]
    assert shown.set_index("rounds")["test accuracy"][99] == pytest.approx(odd_one.accuracy)


def test_with_one_framework_an_axis_is_compared(campaign, copy):
    folder = copy(campaign)
    runs = json.loads((folder / "campaign.json").read_bytes())["runs"]
    change_json(folder / "campaign.json", runs=[r for r in runs if r["framework"] == "federated"])
    best = summaries(folder).groupby("tuning").accuracy.mean().idxmax()
    assert best in words(report(folder), "Most accurate", "Next is")


def test_runs_on_other_test_rows_are_no_rivals(campaign, comparison, copy, tmp_path):
    copy(comparison / "gossip")
    copy(summaries(campaign).folder[0])
    opening = words(report(tmp_path), 'id="answer">', "</section>")
    assert "Next is" not in opening
    assert "data.task" in opening


def test_a_seed_that_was_run_twice_counts_once(comparison, tmp_path):
    for name in ("first", "second"):
        shutil.copytree(comparison / "gossip", tmp_path / name)
    assert "±" not in words(report(tmp_path))
    assert list(table(tmp_path, "scores").seeds) == [1]


def test_faults_and_time_are_accounted_for(troubled):
    rounds = pd.read_csv(troubled / "rounds.csv")
    lost = rounds.lost.dropna().str.split()
    expected = [len(rounds), len(lost), len(lost.explode()), rounds.averaged.sum()]
    assert list(table(troubled, "faults").iloc[0, 1:]) == expected == [5, 3, 4, 4]
    time = table(troubled, "time").iloc[0]
    parts = rounds[["compute_seconds", "transfer_seconds", "wait_seconds"]].sum()
    assert list(time[["computing", "transferring", "waiting"]]) == pytest.approx(list(parts))
    assert time["seconds to target"] == pytest.approx(rounds.seconds[0])
    events = pd.read_csv(troubled / "events.csv").rename(columns={"seconds": "second"})
    pd.testing.assert_frame_equal(table(troubled, "events"), events, check_like=True)


def test_a_lost_node_does_not_change_the_formula(troubled):
    front = gradwire.Run(troubled).summary["model"]["node_parameters"]
    expected = 4 * (2 * front + 2 * 32 * 50) / 1e6  # the cut layer has 50 units
    assert table(troubled, "traffic")["formula (MB)"][0] == pytest.approx(expected)


def test_a_run_from_before_faults_were_recorded_has_a_report(troubled, copy):
    run = copy(troubled)
    (run / "events.csv").unlink()
    rounds = pd.read_csv(run / "rounds.csv")
    newer = ["lost", "averaged", "compute_seconds", "transfer_seconds", "wait_seconds"]
    rounds.drop(columns=newer).to_csv(run / "rounds.csv", index=False)
    assert "Faults" not in words(report(run))
    assert table(run, "time").seconds[0] == pytest.approx(rounds.seconds.sum())


def test_unmeasured_socket_bytes_stay_empty(comparison, copy):
    folder = copy(comparison)
    change_json(folder / "federated/summary.json", socket_bytes=None)
    for path in (folder / "federated/rounds.csv", folder / "federated/traffic.csv"):
        pd.read_csv(path).assign(socket_bytes=None).to_csv(path, index=False)
    assert "payload bytes" in words(report(folder), "Cheapest on the wire", "</div>")
    socket = table(folder, "traffic").set_index("framework")["socket (MB)"]
    assert list(socket.index[socket.isna()]) == ["federated"]
    assert table(folder, "links-federated").columns[-1] == "payload bytes"
