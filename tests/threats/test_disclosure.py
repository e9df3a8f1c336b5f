import numpy as np
import pytest
import torch

import gradwire
from gradwire_core.privacy.disclosure import distance_correlation, measure
from gradwire_core.privacy.noise import blurred
from support import TINY


@pytest.fixture
def rows():
    torch.manual_seed(0)
    return torch.randn(500, 10), torch.randn(500, 10)


def test_raw_inputs_read_the_maximum(rows):
    assert min(measure(lambda x: x, lambda x: x, *rows)) > 0.999


@pytest.mark.parametrize("width", [10, 4000])
def test_independent_noise_reads_the_minimum_however_wide(rows, width):
    weights = torch.randn(10, width)
    found = measure(lambda x: x @ weights, lambda x: torch.randn(len(x), width), *rows)
    assert found.distance_correlation < 0.1
    assert max(found.rebuilt_from_weights, found.rebuilt_by_decoder) < 0.03


@pytest.mark.parametrize(
    ("layers", "noise", "expected"),
    [(lambda x: x[:, :3], 0, 0.3), (lambda x: x, 1, 1 / 2), (lambda x: x, 2, 1 / 5)],
)
def test_both_attacks_reach_the_best_possible_on_gaussian_rows(rows, layers, noise, expected):
    found = measure(layers, lambda x: layers(x) + noise * torch.randn_like(layers(x)), *rows)
    assert found.rebuilt_from_weights == pytest.approx(expected, abs=0.07)
    assert found.rebuilt_by_decoder == pytest.approx(expected, abs=0.05)


def test_known_weights_undo_what_a_linear_decoder_cannot(rows):
    def layers(x):
        return (x / 2).exp() + x**3

    found = measure(layers, layers, *rows)
    assert found.rebuilt_by_decoder < 0.8 < 0.95 < found.rebuilt_from_weights


def test_distance_correlation_equals_its_closed_form_for_a_normal_pair():
    """Theorem 7 of Székely, Rizzo and Bakirov (2007)."""
    x, noise = torch.randn(2, 2000, 1, generator=torch.Generator().manual_seed(0))
    r = np.corrcoef(x[:, 0], (y := 0.8 * x + 0.6 * noise)[:, 0])[0, 1]
    above = r * np.arcsin(r) + (1 - r * r) ** 0.5 - r * np.arcsin(r / 2) - (4 - r * r) ** 0.5 + 1
    expected = (above / (1 + np.pi / 3 - 3**0.5)) ** 0.5
    assert distance_correlation(x, y) == pytest.approx(expected, abs=0.02)


def test_noise_is_relative_secret_and_lets_gradients_through():
    activations = (7 * torch.rand(64, 50, 40)).transpose(1, 2).requires_grad_()
    first, second = blurred(activations, 0.5), blurred(activations, 0.5)
    ratio = (first - activations).std() / activations.std()
    assert ratio.item() == pytest.approx(0.5, rel=0.03)
    assert not first.equal(second)
    assert torch.autograd.grad(first.sum(), activations)[0].eq(1).all()


def test_a_run_measures_what_really_crosses(train):
    measured = {"framework": "splitfed", "privacy.disclosure": True, "data.rows": 1500, "rounds": 1}
    early = measured | {"model.handoff": "projection"}
    clear, noisy, thin = (
        train(early, more).summary
        for more in ({}, {"privacy.activation_noise": 10}, {"compression.activations": "topk"})
    )
    for name in ("distance_correlation", "rebuilt_from_weights", "rebuilt_by_decoder"):
        assert clear[name] > 0.95
        assert max(noisy[name], thin[name]) < clear[name] - 0.05
    assert noisy["model_sha256"] != clear["model_sha256"]
    assert train(early, "privacy.disclosure=false").summary["model_sha256"] == clear["model_sha256"]


def test_too_few_held_out_rows_are_refused(train):
    with pytest.raises(gradwire.InputError, match="needs 20 validation rows"):
        train(TINY, "privacy.disclosure=true", "data.rows=100", framework="split")
