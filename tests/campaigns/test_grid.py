"""From a campaign's file and command line to its runs. Nothing trains here."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradwire
from gradwire.campaigns.design import Design
from gradwire.campaigns.grid import expand

GRID = {
    "grid": {
        "framework": ["federated", "gossip"],
        "train": {"lr": [0.001, 0.01]},
        "size": {"small": {"nodes": 2}, "large": {"nodes": 16, "rounds": 5}},
    },
    "seeds": 2,
}


def points(source, *arguments):
    return expand(Design.parse(source, arguments))


def runs(source, *arguments):
    return {point.folder: point.experiment for point in points(source, *arguments)}


def chosen(source, *arguments):
    experiments = (point.experiment for point in points(source, *arguments))
    return [(e.seed, e.framework, e.train.lr, e.nodes) for e in experiments]


def test_a_grid_is_every_combination_seed_by_seed_less_the_exclusions():
    exclude = [{"framework": "gossip", "size": "large"}, {"seed": [1], "train": {"lr": "1e-2"}}]
    assert chosen(GRID | {"exclude": exclude}) == [
        (0, "federated", 0.001, 2),
        (0, "federated", 0.001, 16),
        (0, "federated", 0.01, 2),
        (0, "federated", 0.01, 16),
        (0, "gossip", 0.001, 2),
        (0, "gossip", 0.01, 2),
        (1, "federated", 0.001, 2),
        (1, "federated", 0.001, 16),
        (1, "gossip", 0.001, 2),
    ]


def test_overrides_narrow_or_widen_a_grid_and_its_runs_keep_their_folders():
    assert len(points({"grid": {"nodes": [2, 3]}}, "threads.nodes=2")) == 2
    narrowed = ["framework=Gossip", "train.lr=1e-3", "grid.size=large", "seed=1"]
    assert chosen(GRID, *narrowed) == [(1, "gossip", 0.001, 16)]
    assert list(runs(GRID, *narrowed)) == ["gossip_size-large_train.lr-0.001_seed-1"]
    widened = runs(GRID, "seeds=0,1,7", {"grid": {"train.lr": [0.001, 0.01, 0.1]}})
    assert len(widened) == 36
    assert runs(GRID, *narrowed).items() < runs(GRID).items() < widened.items()


def test_an_axis_of_bundles_may_have_a_sections_name():
    links = {"network": {"wired": None, "slow": {"network.profile": "iot"}}}
    found = points({"grid": links, "exclude": [{"network": "wired"}]})
    assert [(p.values, p.experiment.network.profile) for p in found] == [
        ({"network": "slow"}, "iot")
    ]


def test_which_setting_wins(tmp_path):
    (tmp_path / "base.yaml").write_text("per_framework: {federated: {nodes: 2, rounds: 2}}")
    path = tmp_path / "campaign.yaml"
    path.write_text(
        "base: base.yaml\n"
        "settings: {nodes: 3, data.path: flows.csv, per_framework.federated.train.lr: 3}\n"
        "grid: {rounds: [4]}"
    )
    [point] = points(path, "train.lr=5")
    experiment = point.experiment
    assert (experiment.nodes, experiment.rounds, experiment.train.lr) == (3, 4, 5)
    assert experiment.data.path == tmp_path / "flows.csv"


def test_points_share_a_run_only_if_nothing_that_counts_differs():
    def folders(settings, grid):
        return [point.folder for point in points({"settings": settings, "grid": grid})]

    uneven = {"data.alpha": [0.1, 1], "data.partition": ["iid", "dirichlet"]}
    assert set(folders({"framework": "centralized"}, uneven)) == {"centralized_seed-0"}
    assert len(set(folders({"framework": "gossip"}, uneven))) == 3
    own_rule = {"aggregation.algorithm": "rule.py:mean"}
    assert len(set(folders(own_rule, {"aggregation.mu": [0, 1]}))) == 2
    struck = {"faults": [{"who": "node-0", "round": 1}]}
    [spared] = points({"settings": struck, "grid": {"faults": [[]]}})
    assert not spared.experiment.faults


@given(st.lists(st.text(min_size=1).map("x{}".format), min_size=2, unique_by=str.casefold))
def test_any_labels_give_distinct_and_portable_folders(labels):
    bundles = {label: {"rounds": number} for number, label in enumerate(labels, start=1)}
    names = [point.folder for point in points({"grid": {"../a b": bundles}})]
    assert len({name.casefold() for name in names}) == len(labels)
    for name in names:
        assert name.isascii()
        assert name.translate(str.maketrans("", "", "._-")).isalnum()
        assert len(name) < 140


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("", [], "holds no campaign"),
        ("grid: [", [], "cannot be read"),
        ("grid: {nodes: [2], nodes: [3]}", [], "repeats the key nodes"),
        ("grids: {}", [], "nearest is grid"),
        ("rounds: 3", [], "under `settings`"),
        ("grid: [nodes]", [], "grid: should be"),
        ("grid: {nodez: [2]}", [], "nearest is nodes"),
        ("grid: {dta: {partition: [iid]}}", [], "no such section"),
        ("grid: {nodes: {few: {nodes: 2}}}", [], "rename the axis"),
        ("grid: {nodes: []}", [], "no values"),
        ("grid: {train.lr: [0.001, 1e-3]}", [], "lists 1e-3 twice"),
        ("grid: {nodes: [2, 0]}", [], "in the run with seed=0 nodes=0"),
        ("grid: {nodes: [2], size: {big: {nodes: 9}}}", [], "both set nodes"),
        ("grid: {size: {big: {nodes: 9}}}", ["nodes=3"], "as in grid.size=big"),
        ("grid: {size: {big: {nodes: 9}}}", ["grid.size=bog"], "never bog"),
        ("{grid: {nodes: [2]}, exclude: [{nodes: 3}]}", [], "never 3"),
        ("{grid: {nodes: [2]}, exclude: [{rounds: 3}]}", [], "rounds is not in the grid"),
        ("{grid: {nodes: [2]}, exclude: [{nodes: 2}]}", [], "leaves no run"),
        ("{grid: {seed: [2]}, seeds: 2}", [], "keep one"),
        ("seeds: 0", [], "give a count"),
        ("seeds: 2", ["seeds=1000000000000"], "give a count"),
        ("{seeds: 10000, grid: {nodes: [2, 3]}}", [], "20,000 points"),
        ("base: absent.yaml", [], "absent.yaml"),
        ("base: nids", [], "data.path needs a value"),
        ("published: [{source: a, accuracy: {fedrated: 1}}]", [], "did you mean federated"),
    ],
)
def test_a_wrong_campaign_is_refused_by_name(tmp_path, text, arguments, message):
    (tmp_path / "wrong.yaml").write_text(text)
    with pytest.raises(gradwire.InputError) as refusal:
        gradwire.campaign(tmp_path / "wrong.yaml", *arguments, out=tmp_path / "out")
    assert message in str(refusal.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jobs": 0}, "--jobs must be"),
        ({"jobs": 2, "listen": ":7070"}, "one run at a time"),
        ({"jobs": 2, "on": "nowhere"}, "--on must be"),
        ({"dask": "127.0.0.1:1", "on": "docker"}, "leave out --on"),
        ({"keys": "keys"}, "add --listen"),
    ],
)
def test_options_that_do_not_go_together(tmp_path, options, message):
    with pytest.raises(gradwire.InputError, match=message):
        gradwire.campaign({"seeds": 2}, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
