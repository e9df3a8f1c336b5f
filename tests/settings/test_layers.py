import pytest

from gradwire.settings.layers import Layers
from gradwire_core.errors import InputError


def load(*arguments, framework=None):
    return Layers.parse(arguments).experiment(framework)


def test_per_framework_is_below_the_command_line_and_above_the_rest():
    def epochs(framework, *overrides):
        return load("nids", "data.path=x", *overrides, framework=framework).train.local_epochs

    assert (epochs("federated"), epochs("split")) == (10, 1)
    assert epochs(None, "framework=Federated") == 10
    assert epochs("federated", "train.local_epochs=2") == 2
    assert (
        epochs("federated", "per_framework.federated.train.local_epochs=3", "train.local_epochs=2")
        == 3
    )


def test_overrides_keep_their_meaning():
    experiment = load(
        "train.lr=1e-2", "data.label=no", "data.benign=007", "data.keep=Seq,Offset", "device=cuda",
        "topology={kind: edges, edges: [[0, 1]]}", "train.patience=null", "gossip.tokens=true",
    )  # fmt: skip
    assert (experiment.train.lr, experiment.train.patience) == (0.01, None)
    assert (experiment.data.label, experiment.data.benign) == ("no", "007")
    assert experiment.data.keep == ("Seq", "Offset")
    assert (experiment.device.nodes, experiment.device.backend) == ("cuda", "cuda")
    assert experiment.topology.edges == ((0, 1),)
    assert experiment.gossip.tokens


def test_a_files_data_path_is_relative_to_the_file(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "a=b.yaml").write_text(
        "data: {path: flows.csv}\ntrain:\n", encoding="utf-8-sig"
    )
    monkeypatch.chdir(tmp_path)
    assert load("sub/a=b.yaml").data.path == tmp_path / "sub" / "flows.csv"
    assert load("sub/a=b.yaml", "data.path=x.csv").data.path == tmp_path / "x.csv"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["round=3"], "no setting round; the nearest is rounds"),
        (["lr=3"], "the nearest is train.lr"),
        (["train.batchsize=3"], "the nearest is train.batch_size"),
        (["topology=ring"], "topology is a section: set one of topology.kind"),
        (["framework=splitfd"], "did you mean splitfed"),
        (["per_framework.gosip.rounds=1"], "gosip is not one of"),
        (["per_framework.gossip.rounds=-2"], "per_framework.gossip.rounds=-2: should be"),
        ([None], "not a NoneType"),
        (["nodes=0"], "nodes=0: should be greater than or equal to 1"),
        (["nodes=100000"], "less than or equal to 1024"),
        (["dropout.rate=1"], "dropout.rate=1: should be less than 1"),
        (["train.lr=nan"], "finite"),
        (["data.path="], "data.path needs a value"),
        (["topology.edges=[[0,1]"], "cannot be read"),
        (["topology.edges=[[0,1]]"], "needs topology.kind=edges"),
        (["train.patience=3", "evaluation.every=0"], "needs validation"),
        (["nids"], "add data.path="),
        (["beamforming"], "add data.path="),
        (["nid"], r"packaged experiment \(beamforming, edge, nids\)"),
        (["rounds=1", "nids"], "only the first may name a file"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        load(*arguments)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"train: {lr: 1}\ntrain: {l2: 1}", "line 2 repeats the key train"),
        (b"a,b,label\n1,2,x\n", "pass it as data.path="),
        (b"# nothing\n", "is empty"),
        (b"rounds: [1\n", "cannot be read"),
        (b"\x89PNG\xff\x00", "cannot be read"),
        (b"rounds: yes", "rounds=True"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "e.yaml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "e.yaml")


def test_aliases_that_multiply_or_never_end_are_refused(tmp_path):
    levels = [f"a{n}: &a{n} {{x: *a{n - 1}, y: *a{n - 1}}}" for n in range(1, 60)]
    for text, reason in [
        ("\n".join(["a0: &a0 1", *levels]), "more than 1,000,000 values"),
        ("data: &data {data: *data}", "without end"),
        ("grid: {nodes: [2, 4]}", "use `gradwire campaign"),
    ]:
        (tmp_path / "e.yaml").write_text(text)
        with pytest.raises(InputError, match=reason):
            load(tmp_path / "e.yaml")
