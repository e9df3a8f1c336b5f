from copy import deepcopy

import pytest
import torch
from torch import nn

from gradwire_core.learning.averaging import weighted_mean
from gradwire_core.learning.optimizer import Optimizer
from gradwire_core.schema.learning import TrainSettings


@pytest.mark.parametrize(
    ("name", "reference"), [("adam", torch.optim.Adam), ("sgd", torch.optim.SGD)]
)
def test_steps_equal_torchs_with_the_penalty_in_the_loss(name, reference):
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 1))
    theirs = deepcopy(ours)
    optimizer = Optimizer(ours.parameters(), TrainSettings(optimizer=name, lr=0.01, l2=0.05))
    truth = reference(theirs.parameters(), lr=0.01)
    for rows in torch.randn(20, 8, 5):
        ours(rows).square().mean().backward()
        optimizer.step()
        truth.zero_grad()
        penalty = theirs[0].weight.square().sum() + theirs[2].weight.square().sum()
        (theirs(rows).square().mean() + 0.05 * penalty).backward()
        truth.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_batch_norms_statistics_are_averaged_and_its_counter_stays_an_integer():
    a = {"running_mean": torch.tensor([1.0]), "num_batches_tracked": torch.tensor(3)}
    b = {"running_mean": torch.tensor([5.0]), "num_batches_tracked": torch.tensor(8)}
    expected = {"running_mean": torch.tensor([2.0]), "num_batches_tracked": torch.tensor(8)}
    torch.testing.assert_close(weighted_mean([a, b], [30, 10]), expected)
