import numpy as np
import pytest
import torch

from gradwire_core.experiment import Experiment
from gradwire_core.learning.gossip import GossipModel, Rumour
from gradwire_core.learning.tokens import TokenAccount
from gradwire_core.schema.learning import GossipSettings
from gradwire_core.tensors import layout_of


def model(values, age, **settings):
    gossip = GossipModel({"w": values}, Experiment(gossip=settings))
    gossip.age = age
    return gossip


@pytest.mark.parametrize(
    ("settings", "ages", "merged", "age"),
    [
        ({"merge": "age"}, (10, 30), 7.5, 30),
        ({"merge": "age"}, (30, 10), 2.5, 30),
        ({"merge": "age"}, (0, 0), 5.0, 0),
        ({"merge": "fixed", "alpha": 0.2}, (10, 30), 2.0, 30),
        ({"merge": "replace"}, (30, 10), 10.0, 10),
    ],
)
def test_merges(settings, ages, merged, age):
    own = model(torch.zeros(1), ages[0], **settings)
    own.merge(Rumour({"w": torch.tensor([10.0])}, ages[1], sample_seed=0))
    assert (own.state["w"].item(), own.age) == (pytest.approx(merged), age)


def test_a_sample_changes_only_its_own_coordinates():
    theirs = torch.arange(1.0, 201).view(10, 20)
    changed = []
    for seed in (1, 2):
        own = model(torch.zeros(10, 20), 0, share=0.1, merge="fixed")
        rumour = model(theirs, 0, share=0.1).rumour({"w": theirs}, seed)
        assert layout_of(rumour.tensors) == own.layout()
        own.merge(rumour)
        changed.append(own.state["w"] != 0)
        assert changed[-1].sum() == 20
        assert torch.equal(own.state["w"][changed[-1]], theirs[changed[-1]] / 2)
    assert not torch.equal(*changed)


@pytest.mark.parametrize(
    ("balance", "on_period", "on_receipt"),
    [(0, 0, 0), (9, 0, 0.9), (10, 1 / 11, 1), (15, 6 / 11, 1.5), (20, 1, 2)],
)
def test_the_token_account_follows_its_equations(balance, on_period, on_receipt):
    stream, account = np.random.default_rng(0), TokenAccount(GossipSettings())
    periods, receipts = [], []
    for _ in range(4000):
        account.balance = balance
        periods.append(account.sends_on_period(stream))
        assert account.balance == balance + 1 - periods[-1]
        account.balance = balance
        receipts.append(account.sends_on_receipt(stream))
        assert account.balance == balance - receipts[-1]
    assert np.mean(periods) == pytest.approx(on_period, abs=0.03)
    assert np.mean(receipts) == pytest.approx(on_receipt, abs=0.03)
