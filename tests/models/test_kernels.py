"""The tuned path computes what the plain modules do."""

import copy
import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from gradwire_core.models import beamforming_mlp, nids_cnn
from gradwire_core.models.kernels import accelerate, functions, winograd

CUTS = range(1, len(nids_cnn.build(91, 9)))
LAYOUTS = list(itertools.permutations(range(3)))


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def laid_out(tensor, order):
    return torch.empty_permuted(tensor.shape, order).copy_(tensor)


def small_integers(shape):
    """Sums of these are exact in any order, and full of ties and zeros."""
    return torch.randint(-2, 3, shape).float()


def results(module, x, grad):
    x = x.detach().requires_grad_(x.requires_grad)
    wanted = [tensor for tensor in (x, *module.parameters()) if tensor.requires_grad]
    y = module(x)
    return [y, *(torch.autograd.grad(y, wanted, grad) if wanted else ())]


def assert_close(actual, expected, tolerance=1e-5):
    for ours, theirs in zip(actual, expected, strict=True):
        scale = theirs.detach().abs().nan_to_num().max().item()
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * scale, equal_nan=True)


def assert_matches_plain(model, x):
    grad = torch.randn_like(model(x))
    assert_close(results(accelerate(model), x, grad), results(model, x, grad))


@st.composite
def networks(draw):
    """Convolutions, ReLUs and pools, with the shape of an input that is long enough for them."""
    widths = st.sampled_from([1, 2, 5, 16, 33, 64, 70])
    layers, inputs = [], draw(widths)
    channels = inputs
    for _ in range(draw(st.integers(1, 2))):
        for _ in range(draw(st.sampled_from([0, 1, 1, 2, 2, 2, 3]))):
            filters, size = draw(widths), draw(st.integers(1, 5))
            padding = draw(st.sampled_from([0, 0, 0, 2, "same", "valid"]))
            layers.append(
                nn.Conv1d(channels, filters, size, padding=padding, bias=draw(st.booleans()))
            )
            layers += [nn.ReLU()] * draw(st.integers(0, 1))
            channels = filters
        if size := draw(st.sampled_from([0, 1, 2, 4, 5, 13] if layers else [2, 3])):
            layers += [nn.MaxPool1d(size), *[nn.ReLU()] * draw(st.integers(0, 1))]
    length = draw(st.integers(1, 3))
    for layer in reversed(layers):
        if isinstance(layer, nn.MaxPool1d):
            length = length * layer.kernel_size + draw(st.integers(0, layer.kernel_size - 1))
        elif isinstance(layer, nn.Conv1d):
            length += layer.kernel_size[0] - 1
    return nn.Sequential(*layers), (draw(st.sampled_from([1, 2, 7])), inputs, length)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("values", [torch.randn, small_integers])
@settings(max_examples=120)
@given(network=networks(), data=st.data())
def test_any_network_matches_autograd(values, network, data):
    model, shape = network
    torch.manual_seed(data.draw(st.integers(0, 999)))
    for parameter in model.parameters():
        parameter.data = values(parameter.shape)
        parameter.requires_grad_(data.draw(st.sampled_from([True, True, False])))
    x = laid_out(values(shape), data.draw(st.sampled_from(LAYOUTS)))
    x.requires_grad_(data.draw(st.booleans()))
    grad = laid_out(values(model(x).shape), data.draw(st.sampled_from(LAYOUTS)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(functions, "_CHUNK", data.draw(st.sampled_from([1, 2000, 10**6])))
        patch.setattr(winograd, "_MIN_CHANNELS", 1)
        actual = results(accelerate(model), x, grad)
    # Among so many random networks, some sum cancels to a hundredth of its terms.
    assert_close(actual, results(model, x, grad), tolerance=1e-4)


@pytest.mark.parametrize("rows", [1, 37])
@pytest.mark.parametrize("cut", CUTS)
def test_a_split_step_matches_the_whole_plain_step(cut, rows):
    model, x, grad = nids_cnn.build(91, 9), torch.rand(rows, 91), torch.randn(rows, 9)
    sent = accelerate(model[:cut])(x)
    received = sent.detach().clone().requires_grad_()
    y = accelerate(model[cut:])(received)
    y.backward(grad)
    sent.backward(received.grad)
    assert_close([y, *(p.grad for p in model.parameters())], results(model, x, grad))


@pytest.mark.parametrize("cut", [2, 3, 4])
def test_a_convolutional_front_end_does_not_need_its_output_again(cut):
    front, x = nids_cnn.build(91, 9)[:cut], torch.rand(5, 91)
    sent = accelerate(front)(x)
    grad = torch.randn_like(sent)
    sent.detach().fill_(torch.nan)
    actual = torch.autograd.grad(sent, list(front.parameters()), grad)
    assert_close(actual, results(front, x, grad)[1:])


def test_a_back_end_returns_the_gradient_in_the_layout_that_it_received():
    model = nids_cnn.build(91, 9)
    sent = accelerate(model[:2])(torch.rand(5, 91))
    (grad,) = torch.autograd.grad(accelerate(model[2:])(sent).sum(), sent)
    assert grad.stride() == sent.stride()


def test_changes_to_the_plain_model_are_followed():
    model = nn.Sequential(nids_cnn.build(91, 9), nn.Dropout())
    tuned, x = accelerate(model).eval(), torch.rand(40, 91)
    assert list(map(id, tuned.parameters())) == list(map(id, model.parameters()))
    with torch.inference_mode():
        tuned(x)
    model[0].load_state_dict(nids_cnn.build(91, 9).state_dict())
    with torch.inference_mode():
        assert_close([tuned(x)], [model(x)])


def test_a_copy_has_parameters_of_its_own():
    twin, x = copy.deepcopy(accelerate(nids_cnn.build(91, 9))), torch.rand(40, 91)
    twin(x).sum().backward()
    assert all(parameter.grad is not None for parameter in twin.parameters())


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize(
    "layers", [slice(1, 2), slice(1, 3), slice(1, 4), slice(2, 4), slice(3, 4)]
)
def test_what_is_not_finite_stays_so(layers, value):
    model = nids_cnn.build(91, 9)
    x = model[: layers.start](torch.rand(30, 91)).detach()
    for row in range(len(x)):
        x[row, 0, row] = value
    with torch.no_grad():
        ours, theirs = accelerate(model[layers])(x), model[layers](x)
    assert not (ours.isfinite() & ~theirs.isfinite()).any()


def test_a_flat_stretch_ties_as_it_does_in_plain_torch():
    x = torch.rand(3, 128, 1).expand(-1, -1, 126).contiguous().requires_grad_()
    assert_matches_plain(nids_cnn.build(91, 9)[2:4], x)


def hooked(module):
    module.register_forward_hook(lambda module, inputs, output: 2 * output)
    return module


class Subclass(nn.Conv1d):
    pass


@pytest.mark.parametrize(
    "model",
    [
        beamforming_mlp.build(12, 2),
        nn.Sequential(),
        nn.Sequential(Subclass(4, 4, 3), nn.ReLU()),
        nn.Sequential(hooked(nn.Conv1d(4, 4, 3))),
        hooked(nn.Sequential(nn.Conv1d(4, 4, 3))),
        nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 4, 3))),
        nn.Sequential(nn.Conv1d(4, 4, 3, stride=2)),
        nn.Sequential(nn.Conv1d(4, 4, 3, dilation=2)),
        nn.Sequential(nn.Conv1d(4, 4, 3, groups=2)),
        nn.Sequential(nn.Conv1d(4, 4, 3, padding=1, padding_mode="circular")),
        nn.Sequential(nn.MaxPool1d(3, stride=2)),
        nn.Sequential(nn.MaxPool1d(3, padding=1)),
        nn.Sequential(nn.MaxPool1d(3, ceil_mode=True)),
    ],
)
def test_a_model_with_nothing_to_tune_is_returned_as_it_is(model):
    assert accelerate(model) is model


def test_a_layer_of_the_users_gets_the_usual_layout():
    class View(nn.Module):
        def forward(self, x):
            return x.view(len(x), -1)

    model = nn.Sequential(nn.Conv1d(2, 8, 3), nn.MaxPool1d(2), View())
    assert_matches_plain(model, torch.randn(3, 2, 20))


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((3, 1, 128), torch.float64), ((1, 128), torch.float32), ((0, 1, 128), torch.float32)],
)
def test_unusual_inputs_take_the_plain_path(shape, dtype):
    model, x = nids_cnn.build(91, 9)[1:4], torch.rand(shape, dtype=dtype)
    assert torch.equal(accelerate(model).to(dtype)(x), model(x))


@pytest.mark.parametrize("shape", [(3, 2, 128), (3, 1, 2), (3, 1, 16)])
def test_an_input_that_does_not_fit_is_refused(shape):
    with pytest.raises(RuntimeError):
        accelerate(nids_cnn.build(91, 9)[1:4])(torch.rand(shape))


def test_more_threads_compute_the_same_function():
    torch.set_num_threads(2)
    assert_matches_plain(nids_cnn.build(91, 9), torch.rand(75, 91))


def test_onednn_is_not_required(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None)
    assert_matches_plain(nids_cnn.build(91, 9), torch.rand(37, 91))
