import json
import math
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch
from opacus.accountants import PRVAccountant, RDPAccountant
from scipy import stats
from torch import nn
from torch.nn.functional import cross_entropy

import gradwire
from gradwire_core.data.dataset import Part
from gradwire_core.experiment import Experiment
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.loss import mean_loss
from gradwire_core.privacy.dpsgd import PrivateBackward
from support import TINY, command, site_file, words

PRIVATE = TINY | {"privacy.epsilon": 3}
STEPS, RATE = 3, 1 / 3  # for a shard of 72 rows, in batches of 32


def separately(run, steps, kind=RDPAccountant):
    [noise] = set(
        pd.read_csv(run.folder / "privacy.csv", float_precision="round_trip").noise_multiplier
    )
    accountant = kind()
    for _ in range(steps):
        accountant.step(noise_multiplier=noise, sample_rate=RATE)
    return accountant.get_epsilon(1e-5), noise


def by_the_closed_form(noise, steps):
    """Mironov, Talwar and Zhang's bound at whole orders, converted as Balle et al. do."""

    def at(order):
        terms = (
            stats.binom.pmf(k, order, RATE) * math.exp((k * k - k) / (2 * noise**2))
            for k in range(order + 1)
        )
        rdp = steps * math.log(sum(terms)) / (order - 1)
        return rdp + math.log(1 - 1 / order) - math.log(1e-5 * order) / (order - 1)

    return min(map(at, range(2, 30)))


@pytest.mark.parametrize("framework", ["federated", "gossip"])
def test_each_nodes_epsilon_is_that_of_the_rounds_it_was_in(train, framework):
    run = train(PRIVATE, framework=framework, rounds=5)
    spent = run.summary["privacy_per_node"]
    for node, own in spent.items():
        steps = STEPS * sum(node not in out for out in run.rounds.nodes_out)
        epsilon, noise = separately(run, steps)
        assert own == {"steps": steps, "epsilon": pytest.approx(epsilon, rel=1e-9)}
        assert epsilon == pytest.approx(by_the_closed_form(noise, steps), rel=0.01)
    assert len({own["epsilon"] for own in spent.values()}) > 1
    assert 2.98 < run.summary["epsilon"] == max(own["epsilon"] for own in spent.values()) <= 3
    most = max(own["steps"] for own in spent.values())
    assert separately(run, most, PRVAccountant)[0] < run.summary["epsilon"]


def test_rounds_that_are_played_again_count_again(train):
    settings = PRIVATE | {"dropout.rate": 0, "checkpoints.every": 2}
    run = train(settings, faults=[{"who": "aggregator", "round": 1}])
    assert run.summary["epsilon"] == pytest.approx(separately(run, 4 * STEPS)[0])
    (run.folder / "summary.json").unlink()  # as if it had been killed in round 3
    with (run.folder / "privacy.csv").open("a") as ledger:
        ledger.write("4,node-0,1.")
    resumed = gradwire.run(out=run.folder, resume=True, quiet=True)
    assert list(resumed.rounds["round"]) == [1, 2, 3]
    assert resumed.summary["epsilon"] == pytest.approx(separately(run, 5 * STEPS)[0])
    assert "more than the 3 that was asked for" in (run.folder / "report.html").read_text()
    ledger = run.folder / "privacy.csv"
    ledger.write_text(ledger.read_text().replace(",", ";"))
    with pytest.raises(gradwire.InputError, match=r"privacy\.csv is damaged"):
        gradwire.run(rounds=4, out=run.folder, resume=True, quiet=True)
    assert gradwire.Run(run.folder).summary == resumed.summary
    ledger.unlink()
    with pytest.raises(gradwire.InputError, match="what its nodes have spent is unknown"):
        gradwire.run(rounds=4, out=run.folder, resume=True)


def test_nothing_else_of_the_training_rows_is_used_or_told(train, tmp_path):
    def run_on(frame, name):
        frame.to_csv(tmp_path / name, index=False)
        return train(PRIVATE, data={"path": tmp_path / name, "time_column": "time"}, rounds=1)

    frame = pd.read_csv(site_file(tmp_path / "flows.csv", ["benign", "scan"], time=range(200)))
    altered = frame.copy()
    altered.loc[:100, ["bytes", "label"]] = [1e6, "scan"]  # the earliest rows are for training
    first, second = run_on(frame, "first.csv"), run_on(altered, "second.csv")
    encoders = [json.loads((run.folder / "encoder.json").read_text()) for run in (first, second)]
    assert encoders[0] == encoders[1]
    assert first.summary["commonest_class"] == second.summary["commonest_class"]
    assert first.summary["shards"] == first.summary["data"]["class_counts"] == {}
    assert first.rounds.train_loss.isna().all()
    assert first.rounds.rows_processed.equals(second.rounds.rows_processed)


def test_the_seed_does_not_give_the_noise_away(train):
    first, second = (train(PRIVATE, framework="centralized", rounds=1).summary for _ in range(2))
    assert first["model_sha256"] != second["model_sha256"]


def private_gradient(layers, features, labels, noise, **settings):
    experiment = Experiment(privacy={"epsilon": 1, "clip": 0.5}, **settings)
    shard = Part(features.numpy(), labels.numpy(), np.arange(len(labels)))
    backward = PrivateBackward(Learner(layers, experiment, "cpu"), shard, experiment, noise)

    def gradient():
        backward(shard.rows, mean_loss)
        return torch.cat([parameter.grad.flatten() for parameter in layers.parameters()])

    return gradient


def test_a_step_is_the_mean_of_clipped_gradients_and_the_stated_noise():
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(300, 1000), nn.ReLU(inplace=True), nn.Linear(1000, 3))
    features, labels = (
        torch.randn(20, 300) * torch.logspace(-3, 0, 20)[:, None],
        torch.arange(20) % 3,
    )
    clipped = []
    for row, label in zip(features, labels, strict=True):
        parts = torch.autograd.grad(cross_entropy(layers(row), label), list(layers.parameters()))
        whole = torch.cat([part.flatten() for part in parts])
        clipped.append(whole * min(1, 0.5 / whole.norm()))
    expected = torch.stack(clipped).mean(0)
    exact = private_gradient(deepcopy(layers), features, labels, noise=0)
    torch.testing.assert_close(exact(), expected)
    noise = (private_gradient(layers, features, labels, noise=2)() - expected) / (2 * 0.5 / 20)
    assert stats.kstest(noise, "norm").pvalue > 1e-9


def test_dropout_masks_do_not_follow_the_runs_seed():
    layers = nn.Sequential(nn.Dropout(), nn.Linear(200, 2))
    gradient = private_gradient(layers, torch.ones(1, 200), torch.tensor([0]), noise=0)
    masks = []
    for _ in range(2):
        torch.manual_seed(0)
        masks.append(gradient() == 0)
    assert not torch.equal(*masks)


def test_each_row_is_in_a_batch_by_its_own_coin():
    layers = nn.Sequential(nn.Linear(40, 1, bias=False))
    gradient = private_gradient(
        layers, torch.eye(40), torch.zeros(40, dtype=torch.int64), noise=0, train={"batch_size": 10}
    )
    drawn = torch.stack([gradient() != 0 for _ in range(1000)]).double()
    assert (drawn.mean(0) - 0.25).abs().max() < 0.1
    assert drawn.sum(1).var() == pytest.approx(40 * 0.25 * 0.75, rel=0.35)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"framework": "splitfed"}, "every row's activations and label"),
        ({"data.oversample": True}, "repeats rows"),
        ({"aggregation.algorithm": "scaffold"}, "control variates"),
        ({"framework": "gossip", "gossip.clock": "free"}, "number of steps"),
        ({"privacy.delta": 0.1}, "publishing one of a node's 72 rows"),
    ],
    ids=str,
)
def test_where_it_would_not_hold_it_is_refused(train, settings, complaint):
    with pytest.raises(gradwire.InputError, match=complaint):
        train(PRIVATE, settings)


@pytest.mark.parametrize(
    ("layer", "complaint"),
    [
        ("nn.BatchNorm1d(8)", r"layer 1 \(BatchNorm1d\)"),
        ("Odd(lambda self, x: x - x.mean(0))", "depends on the other rows"),
        ("Odd(lambda self, x: x + 0 * self.seen.add_(x.sum().item()))", "statistics of the rows"),
        ("Odd(lambda self, x: x @ self.inner.weight)", "each row's gradient of 1.inner.weight"),
        (
            "Odd(lambda self, x: self.inner(x.repeat(2, 1)).view(2, -1, 8).sum(0))",
            "of 1.inner.weight",
        ),
    ],
)
def test_a_model_that_mixes_or_remembers_rows_is_refused(train, tmp_path, layer, complaint):
    (tmp_path / "own.py").write_text(
        "import torch\nfrom torch import nn\nclass Odd(nn.Module):\n"
        "    def __init__(self, f):\n"
        "        super().__init__(); self.f = f; self.register_buffer('seen', torch.zeros(()))\n"
        "        self.inner = nn.Linear(8, 8)\n"
        "    def forward(self, x): return self.f(self, x)\n"
        f"def build(n, c): return nn.Sequential(nn.Linear(n, 8), {layer}, nn.Linear(8, c))"
    )
    with pytest.raises(gradwire.InputError, match=complaint):
        train(PRIVATE, model={"name": f"{tmp_path / 'own.py'}:build"})


def test_a_site_keeps_even_the_summary_of_its_file(serve, tmp_path):
    refused = command("serve", "data.path=???", *words(PRIVATE), "--out", tmp_path / "out")
    assert (refused.returncode, "would not cover a site's summary" in refused.stderr) == (2, True)
    _, joining = serve(PRIVATE)
    site = command(*joining, "--data", site_file(tmp_path / "site.csv", ["a", "b"]))
    assert site.returncode == 2
    assert "leave out --data" in site.stderr
    assert "sending its summary" not in site.stderr
