"""Robust rules and server optimisers, against examples that were worked by hand."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from gradwire_core.catalog import RULES
from gradwire_core.experiment import Experiment
from gradwire_core.learning import robust
from gradwire_core.learning.fedavg import Update, algorithm_of
from gradwire_core.learning.gossip import GossipModel, Rumour


def under(algorithm, **aggregation):
    return Experiment(nodes=64, aggregation={"algorithm": algorithm, **aggregation})


def combined(rule, updates, start=0.0, **aggregation):
    updates = torch.as_tensor(updates, dtype=torch.float32)
    origin = torch.zeros(updates.shape[1]) + start
    models = [{"w": origin + update} for update in updates]
    return robust.combine(models, {"w": origin}, under(rule, **aggregation))["w"] - origin


FIVE = [[0, 10], [1, 30], [3, 20], [8, -90], [100, 70]]
# The sums of squared distances to the two nearest are 10, 5, 13, 52 and 17,680.
ON_A_LINE = [[0], [1], [3], [7], [99]]


@pytest.mark.parametrize(
    ("rule", "updates", "settings", "expected"),
    [
        ("median", FIVE, {}, [3, 20]),
        ("median", FIVE[:4], {}, [2, 15]),
        ("trimmed-mean", FIVE, {}, [4, 20]),
        ("trimmed-mean", FIVE, {"tolerate": 2}, [3, 20]),
        ("krum", ON_A_LINE, {}, [1]),
        # By the three nearest, 1 scores 12.25 and 4 scores 19.25. By the four, 37.25 and 35.25.
        ("krum", [[0], [1], [4], [6], [6.5], [-0.5], [50]], {"tolerate": 2}, [1]),
        ("krum", [[0], [1], [4], [6], [6.5], [-0.5], [50]], {"tolerate": 1}, [4]),
        ("multi-krum", ON_A_LINE, {}, [2.75]),
        ("clip", [[3, 4], [30, -40], [0, 1]], {}, [2, 1 / 3]),
        ("clip", [[3, 4], [30, -40], [0, 1]], {"clip": 10}, [3, -1]),
        ("clip", [[0, 0], [0, 0], [5, 5]], {}, [0, 0]),
    ],
)
def test_worked_examples(rule, updates, settings, expected):
    assert combined(rule, updates, start=16, **settings).tolist() == pytest.approx(
        expected, abs=1e-5
    )


@st.composite
def rounds(draw):
    """Honest updates, and as many false ones as every rule can take."""
    false = draw(st.integers(1, 3))
    stream = torch.Generator().manual_seed(draw(st.integers(0, 999)))
    honest = torch.randn(
        draw(st.integers(false + 3, 10)), draw(st.integers(2, 9)), generator=stream
    )
    size = 10.0 ** draw(st.integers(-2, 30))
    return honest + 3, size * torch.randn(false, honest.shape[1], generator=stream), stream


@pytest.mark.parametrize("rule", RULES)
@given(rounds())
def test_false_updates_of_any_size_move_the_result_only_so_far(rule, case):
    honest, false, _ = case
    result = combined(rule, torch.cat([false, honest]), tolerate=len(false))
    if rule in ("median", "trimmed-mean"):
        assert ((honest.amin(0) - 1e-5 <= result) & (result <= honest.amax(0) + 1e-5)).all()
    elif rule == "clip":
        assert result.norm() <= honest.norm(dim=1).max() * 1.0001
    else:
        width = torch.cdist(honest, honest).max()
        assert torch.cdist(result[None], honest).min() <= width * len(honest) ** 0.5


@pytest.mark.parametrize("rule", RULES)
@given(rounds())
def test_order_and_the_starting_point_do_not_matter_and_agreement_stands(rule, case):
    honest, _, stream = case
    honest = torch.cat([honest, honest[:1] + 1])
    shuffled = honest[torch.randperm(len(honest), generator=stream)]
    torch.testing.assert_close(combined(rule, shuffled, start=2), combined(rule, honest))
    torch.testing.assert_close(combined(rule, honest[:1].expand(5, -1)), honest[0])


def server_of(experiment):
    layers = nn.Sequential(nn.Linear(1, 1, bias=False), nn.BatchNorm1d(1, affine=False))
    nn.init.ones_(layers[0].weight)
    return algorithm_of(experiment).server(layers, experiment)


def moved(model, by):
    return {
        name: tensor + by if tensor.is_floating_point() else tensor
        for name, tensor in model.items()
    }


@pytest.mark.parametrize("rule", RULES)
def test_overstated_rows_gain_no_weight(rule):
    results = []
    for claimed in (1, 10**9):
        server = server_of(under(rule))
        rows = [claimed, 1, 1, 1, 1]
        server.aggregate([Update(moved(server.model, n**2), rows[n], n) for n in range(5)])
        results.append(server.model)
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("claimed", [0, 10**15])
def test_an_overstated_age_gains_no_weight(claimed):
    experiment = Experiment(framework="gossip", aggregation={"algorithm": "clip"})
    own = GossipModel({"w": torch.tensor([1.0])}, experiment, start={"w": torch.tensor([0.0])})
    own.age = 5
    own.merge(Rumour({"w": torch.tensor([-50.0])}, claimed, 0))
    assert (own.state["w"].item(), own.age) == (0, 5)


@pytest.mark.parametrize(
    ("algorithm", "settings", "expected"),
    [
        # m = 3, then 0.5 * 3 - 1.
        ("fedavgm", {"momentum": 0.5, "server_lr": 2}, [1 + 2 * 3, 7 + 2 * 0.5]),
        # m = 1.5, then 0.25. v = 0.625 * 1 + 0.375 * 9 = 4, then 0.625 * 4 + 0.375 = 2.875.
        ("fedadam", {}, [1 + 2 * 1.5 / 3, 2 + 2 * 0.25 / (2.875**0.5 + 1)]),
        # v = 1 + 0.375 * 9 = 4.375, then 4.375 - 0.375 = 4.
        ("fedyogi", {}, [x := 1 + 2 * 1.5 / (4.375**0.5 + 1), x + 2 * 0.25 / 3]),
    ],
)
def test_two_steps_of_each_server_optimiser(algorithm, settings, expected):
    figures = settings or {"momentum": 0.5, "beta2": 0.625, "tau": 1, "server_lr": 2}
    server, weights = server_of(under(algorithm, **figures)), []
    for delta in (3, -1):  # the mean by rows, of one update that is 3 above it and three 1 below
        x = server.model
        server.aggregate([Update(moved(x, delta + 3), 1, 0), Update(moved(x, delta - 1), 3, 1)])
        weights.append(server.model["0.weight"].item())
    assert weights == pytest.approx(expected)
    assert server.model["1.running_mean"].item() == 3 - 1
