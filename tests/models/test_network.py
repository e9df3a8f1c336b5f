import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.models.network import Network


def build(features=91, classes=9, seed=0, **model):
    return Network.build(Experiment(framework="split", seed=seed, model=model), features, classes)


def count(layers):
    return sum(parameter.numel() for parameter in layers.parameters())


def test_nids_cnn_has_the_papers_sizes():
    network = build()
    assert (count(network.whole), count(network.front)) == (119_625, 12_288)
    assert network.smashed_row().shape == (128, 126)


def test_beamforming_mlp_is_eight_glorot_layers_cut_after_the_second():
    network = build(20, 2, name="beamforming-mlp")
    dense = [layer for layer in network.whole.modules() if isinstance(layer, torch.nn.Linear)]
    assert [layer.out_features for layer in dense] == [50, 50, 50, 50, 50, 32, 16, 1]
    assert count(network.front) == 21 * 50 + 51 * 50
    assert not any(layer.bias.any() for layer in dense)
    assert dense[1].weight.abs().max().item() == pytest.approx((6 / 100) ** 0.5, rel=0.01)


@pytest.mark.parametrize("name", ["nids-cnn", "beamforming-mlp"])
def test_flops_equal_torchs_count_at_every_cut(name):
    for cut, _ in list(build(name=name).whole.named_children())[:-1]:
        network, rows, counted = build(name=name, cut=cut), torch.zeros(1, 91), []
        for half in (network.front, network.back):
            with FlopCounterMode(display=False) as counter:
                rows = half(rows)
            counted.append(counter.get_total_flops())
        assert network.flops() == tuple(counted)
        assert [*network.front.state_dict(), *network.back.state_dict()] == [
            *network.whole.state_dict()
        ]


def test_weights_come_from_the_seed_and_leave_the_users_random_state_alone():
    before = torch.get_rng_state()
    first, again, other = (build(seed=seed).whole.output.weight for seed in (0, 0, 1))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("cut", ["conv9", "output"])
def test_an_impossible_cut_lists_the_possible_ones(cut):
    with pytest.raises(InputError, match="projection, conv1, conv2, pool, dense1, dense2"):
        build(cut=cut)
