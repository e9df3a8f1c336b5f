"""The sections on compression, poisoning, privacy and disclosure."""

import pytest

from report.samples import summaries, table, words


def test_each_protocol_is_set_beside_the_plain_one(questions):
    folder = questions / "compression"
    runs, rows = summaries(folder).set_index("protocol"), table(folder, "compression")
    gains = runs.socket_bytes["paper"] / runs.socket_bytes
    assert dict(zip(rows.protocol, rows["times fewer"], strict=True)) == pytest.approx(dict(gains))
    changes = 100 * (runs.accuracy - runs.accuracy["paper"])
    assert list(rows["change in points"][1:]) == pytest.approx(list(changes[1:]))
    assert (folder / "report/compression-of-splitfed.pdf").exists()
    assert "The hand-off is a protocol of its own" in words(folder / "report.html")


def test_poisoning_is_set_beside_plain_averaging_without_it(questions):
    folder = questions / "poisoning"
    axes = ["framework", "attack", "aggregation.algorithm"]
    runs, rows = summaries(folder).set_index(axes), table(folder, "poisoning").set_index(axes)
    for framework in ("federated", "splitfed"):
        clean, hit = (framework, "none", "fedavg"), (framework, "sign-flip", "clip")
        row = rows.loc[(framework + " + hand-off" * (framework == "splitfed"), *hit[1:])]
        assert row["adversaries"] == "2 of 4, sign-flip"
        assert row["share of attacks let through"] == pytest.approx(runs.attacks_through[hit])
        lost = runs.accuracy[hit] - runs.accuracy[clean]
        assert row["change in points"] == pytest.approx(100 * lost)


def test_epsilon_is_never_rounded_down(questions):
    folder = questions / "privacy"
    spent, shown = summaries(folder).epsilon, table(folder, "privacy")["ε"]
    assert list(spent.isna()) == list(shown.isna()) == [True, False]
    assert spent[1] <= shown[1] < spent[1] + 0.01


def test_disclosure_has_a_row_for_each_cut(questions):
    folder = questions / "disclosure"
    runs, rows = summaries(folder), table(folder, "disclosure")
    assert list(rows["sent after"]) == ["dense1", "dense7"]
    assert list(rows["R² by a decoder"]) == pytest.approx(list(runs.rebuilt_by_decoder))
