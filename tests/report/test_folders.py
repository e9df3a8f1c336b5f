"""Folders that are unfinished, damaged, or hold the user's own files."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from gradwire import InputError
from gradwire.reporting import report, report_or_warn
from report.samples import change_json, summaries, table, words
from support import command


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cut_short(run):
    """As a kill leaves it: no summary, and half of a row."""
    (run / "summary.json").unlink()
    for name in ("rounds.csv", "traffic.csv"):
        (run / name).write_bytes((run / name).read_bytes()[:-25])


def test_the_command_adds_the_files_that_a_run_does_without(comparison, copy):
    run = copy(comparison / "splitfed")
    assert not (run / "report").exists()
    done = command("report", ".", cwd=run)
    assert (done.returncode, done.stdout, done.stderr) == (0, "The report is report.html\n", "")
    endings = {path.suffix for path in (run / "report").glob("[!.]*")}
    assert endings == {".svg", ".pdf", ".csv", ".md", ".tex"}
    refused = command("report", run / "logs")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "holds no run, comparison or campaign" in refused.stderr


def test_a_runs_own_page_loads_no_heavy_library(comparison, copy):
    script = (
        "import sys, gradwire.cli; assert 'jinja2' not in sys.modules;"
        "gradwire.reporting.report(sys.argv[1], files=False); print(*sys.modules)"
    )
    run = copy(comparison / "splitfed")
    loaded = subprocess.check_output([sys.executable, "-c", script, run], text=True).split()
    assert {"torch", "pandas", "matplotlib", "reportlab"}.isdisjoint(loaded)


def test_the_same_results_give_the_same_files(campaign, copy):
    folder = copy(campaign)
    before = contents(folder)
    shutil.rmtree(folder / "report")
    report(folder)
    assert contents(folder) == before


def test_a_killed_run_shows_its_whole_rounds(comparison, copy):
    run = copy(comparison / "splitfed")
    accuracy, summary = pd.read_csv(run / "rounds.csv").accuracy[0], run / "summary.json"
    ending = summary.read_bytes()
    cut_short(run)
    said = words(report(run))
    assert "on synthetic flows" in said
    assert "still going, or was killed, after 1 of 2 rounds" in said
    assert f"Validation accuracy {accuracy:.4f} after round 1" in said
    assert (run / "report/accuracy-by-round.pdf").exists()
    assert not (run / "report/scores.csv").exists()
    summary.write_bytes(ending)
    report(run, files=False)  # as at the end of a resumed run
    assert (run / "report/scores.csv").exists()


def test_a_run_that_waits_for_its_participants_says_so(tmp_path):
    (tmp_path / "experiment.yaml").touch()
    (tmp_path / "logs").mkdir()
    assert "This run has not started" in words(report(tmp_path))


def test_an_unfinished_campaign_names_what_is_missing_and_leaves_it_out(campaign, copy):
    folder = copy(campaign)
    runs = summaries(folder).query("tuning == 'l2'").set_index(["framework", "seed"])
    shutil.rmtree(absent := runs.folder["gossip", 1])
    cut_short(killed := runs.folder["splitfed", 0])
    failed = runs.folder["splitfed", 1]
    change_json(failed / "summary.json", status="failed", error="node-1 <died>", accuracy=None)
    missing = words(report(folder), 'id="missing">', "</div>")
    assert missing.startswith("13 of 16 runs completed")
    assert f"{failed.name} failed after 3 of 3 rounds: node-1 <died>." in missing
    assert f"{killed.name} is still going, or was killed, after 2 of 3 rounds" in missing
    assert missing.endswith(f"Not started: {absent.name}.")
    assert "Without splitfed, for want of a completed run" in words(folder / "report.html")
    shown = table(folder, "scores").query("tuning == 'l2'").set_index("framework")
    assert shown["test accuracy"]["gossip"] == pytest.approx(runs.accuracy["gossip", 0])
    assert list(shown.index[shown["test accuracy sd"].isna()]) == ["splitfed", "gossip"]
    assert "splitfed (unfinished)" in (folder / "report/accuracy-by-round-l2.svg").read_text()


def test_a_campaign_with_no_run_yet_has_a_report(campaign, tmp_path):
    shutil.copy(campaign / "campaign.json", tmp_path)
    assert "0 of 16 runs completed" in words(report(tmp_path))


def test_a_comparison_needs_no_manifest(comparison, copy):
    folder = copy(comparison)
    (folder / "campaign.json").unlink()
    shutil.rmtree(folder / "gossip")
    assert "Not started: gossip" in words(report(folder))
    expected = table(comparison, "scores").query("framework != 'gossip'").reset_index(drop=True)
    pd.testing.assert_frame_equal(table(folder, "scores"), expected)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("campaign.json", "{", "campaign.json is damaged"),
        ("campaign.json", '{"format": 1, "runs": [{}]}', "runs.0.folder: Field required"),
        ("campaign.json", '{"format": 2}', "written by a later gradwire"),
        ("split/summary.json", "[]", "summary.json is damaged"),
        ("split/summary.json", '{"format": 1}', "summary.json is damaged: it lacks 'accuracy'"),
        ("split/experiment.yaml", "a: [", "experiment.yaml is damaged"),
        ("split/rounds.csv", "round,loss\n1,high\n", "rounds.csv is damaged: .* 'high'"),
        ("split/traffic.csv", "round\n1\n", "traffic.csv is damaged: it lacks 'sender'"),
        ("report.html", "<h1>Mine</h1>", "report.html is not gradwire's"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_as_it_was(comparison, copy, file, content, cause):
    folder = copy(comparison)
    (folder / file).write_text(content)
    before = contents(folder)
    with pytest.raises(InputError, match=cause):
        report(folder)
    assert contents(folder) == before


@pytest.mark.parametrize(("name", "cause"), [("gone", "not exist"), ("results.csv", "is a file")])
def test_what_is_no_folder_is_refused(comparison, name, cause):
    with pytest.raises(InputError, match=cause):
        report(comparison / name)


def test_a_failed_report_only_warns_at_the_end_of_a_run(comparison, copy, caplog):
    run = copy(comparison / "split")
    (run / "report.html").write_text("mine")
    before = contents(run)
    report_or_warn(run, files=False)
    assert "their report failed" in caplog.text
    assert contents(run) == before


def test_a_users_files_stay_and_our_stale_ones_go(comparison, copy, caplog):
    folder = copy(comparison)
    theirs = [folder / "report" / name for name in ("scores.tex", "graph-gossip.svg", "notes.md")]
    for path in theirs:
        path.write_text("mine")
    runs = json.loads((folder / "campaign.json").read_bytes())["runs"]
    change_json(folder / "campaign.json", runs=[r for r in runs if r["framework"] != "gossip"])
    for _ in range(2):
        report(folder)
        assert [path.read_text() for path in theirs] == ["mine"] * 3
    assert "kept your own scores.tex" in caplog.text
    assert list((folder / "report").glob("*gossip*")) == [theirs[1]]
    assert "gossip" not in list(table(folder, "scores").framework)
