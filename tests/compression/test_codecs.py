import math
from contextlib import suppress

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from gradwire_core.schema.compression import CompressionSettings
from gradwire_core.tensors import layout_of
from gradwire_core.wire.codecs.coder import Coder
from gradwire_core.wire.frames import MalformedError, payload_bytes

CODECS = ["lossless", "fp16", "bf16", "int8", "int4", "topk"]
TINIEST = 2.0**-126

shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=7) | st.tuples(
    st.sampled_from([127, 128, 129, 254, 255, 256, 511, 1001])
)
numbers = st.floats(-(2.0**126), 2.0**126, width=32)


@st.composite
def tensors(draw):
    """Wild values, or ordinary ones of some size, and in any order in memory."""
    shape = draw(shapes)
    if draw(st.booleans()):
        values = draw(arrays.arrays(np.float32, shape, elements=numbers))
    else:
        normal = np.random.default_rng(draw(st.integers(0, 99))).standard_normal(shape)
        values = np.maximum(normal, draw(st.sampled_from([0, -9]))) * 10.0 ** draw(
            st.integers(-30, 30)
        )
    tensor = torch.tensor(np.array(values, np.float32))
    return tensor.permute(draw(st.permutations(range(tensor.ndim))))


def coder(name, share=0.1):
    return Coder(name, CompressionSettings(share=share), ["x"])


def there_and_back(name, tensor, **settings):
    sent, codec = {"x": tensor}, coder(name, **settings)
    parts = codec.encode(sent)
    size, most = payload_bytes(parts), codec.size(layout_of(sent))
    assert size <= most if name == "lossless" else size == most
    return codec.decode(parts, layout_of(sent))["x"]


def peak(tensor):
    return float(tensor.abs().max()) if tensor.numel() else 0


@given(tensors())
def test_lossless_returns_every_bit(tensor):
    assert there_and_back("lossless", tensor).view(torch.int32).equal(tensor.view(torch.int32))


def test_lossless_keeps_minus_zero_and_a_nans_payload():
    bits = torch.tensor([0, 0, 0, 0, 0, -(2**31), 0x7FC01234, 1, 0x7F800000], dtype=torch.int32)
    assert there_and_back("lossless", bits.view(torch.float32)).view(torch.int32).equal(bits)


def test_lossless_pays_a_bit_a_number_and_nothing_else_for_zeros():
    tensor = torch.arange(8000.0).remainder(4).sub(2).relu()
    assert payload_bytes(coder("lossless").encode({"x": tensor})) == 8000 // 8 + 2000 * 4


@pytest.mark.parametrize(("name", "bits", "floor"), [("fp16", 11, 2.0**-39), ("bf16", 8, 0)])
@given(tensor=tensors())
def test_halves_are_within_half_a_unit_of_their_last_place(name, bits, floor, tensor):
    error = (there_and_back(name, tensor).double() - tensor.double()).abs()
    assert (error <= tensor.abs() * 2.0**-bits + peak(tensor) * floor + TINIEST).all()


@pytest.mark.parametrize(("name", "signed", "unsigned"), [("int8", 127, 255), ("int4", 7, 15)])
@given(tensor=tensors())
def test_integers_are_within_one_step_and_keep_zeros(name, signed, unsigned, tensor):
    decoded = there_and_back(name, tensor)
    step = peak(tensor) / (signed if (tensor < 0).any() else unsigned)
    assert ((decoded.double() - tensor.double()).abs() <= 1.0001 * step + TINIEST).all()
    assert (decoded[tensor == 0] == 0).all()
    assert (decoded.sign() * tensor.sign() >= 0).all()


@pytest.mark.parametrize(("name", "steps"), [("int8", 127), ("int4", 7)])
@pytest.mark.parametrize("fraction", [0.01, 0.3, 0.5, 0.9])
def test_rounding_goes_up_as_often_as_the_fraction_says(name, steps, fraction):
    blocks = torch.full((2000, 128), (2 + fraction) / steps)
    blocks[:, 0] = -1
    ups = (there_and_back(name, blocks)[:, 1:] * steps).round() - 2
    assert set(ups.unique().tolist()) == {0, 1}
    deviation = math.sqrt(fraction * (1 - fraction))
    assert abs(ups.mean() - fraction) < 4 * deviation / math.sqrt(ups.numel())
    assert ups.mean(0).std() == pytest.approx(deviation / math.sqrt(2000), rel=0.3)


def test_a_number_meets_other_dice_when_its_neighbour_changes():
    def first_with(neighbour):
        return there_and_back("int4", torch.tensor([0.5, 1, neighbour]))[0].item()

    assert np.mean([first_with(n / 1000) for n in range(1000)]) == pytest.approx(0.5, abs=0.005)


def test_an_outlier_coarsens_only_its_own_block():
    tensor = torch.linspace(-1, 1, 1280)
    tensor[0] = 1e6
    assert (there_and_back("int8", tensor) - tensor)[128:].abs().max() <= 1 / 127


@given(tensors(), st.sampled_from([0.001, 0.1, 0.5, 1]))
def test_topk_keeps_the_largest(tensor, share):
    decoded, kept = (
        there_and_back("topk", tensor, share=share),
        max(1, round(share * tensor.numel())),
    )
    expected = tensor.abs().flatten().sort(descending=True).values.bfloat16().float()
    expected[kept:] = 0
    assert decoded.abs().flatten().sort(descending=True).values.equal(expected)
    assert decoded[decoded != 0].equal(tensor[decoded != 0].bfloat16().float())


@pytest.mark.parametrize("name", CODECS)
@given(shapes, st.sampled_from([0.0, 1.0, -3.0, 2.0**-100, 2.0**100]))
def test_a_constant_tensor_is_exact(name, shape, value):
    tensor = torch.full(shape, value)
    assert there_and_back(name, tensor, share=1).equal(tensor)


@pytest.mark.parametrize("name", CODECS)
@given(
    tensors().filter(torch.numel), st.sampled_from([math.nan, math.inf, -math.inf]), st.integers(0)
)
def test_what_is_not_finite_never_decodes_as_finite(name, tensor, odd, position):
    tensor, position = tensor.contiguous(), position % tensor.numel()
    tensor.view(-1)[position] = odd
    assert not there_and_back(name, tensor).flatten()[position].isfinite()


@pytest.mark.parametrize("name", CODECS)
@given(st.data())
def test_damaged_parts_are_refused_or_decode_to_the_expected_shape(name, data):
    sent, codec = {"x": torch.arange(1200.0).sub(600).relu().view(2, 30, 20)}, coder(name)
    parts = codec.encode(sent)
    key = data.draw(st.sampled_from(sorted(parts)))
    shape, own_type = parts[key].shape, parts[key].dtype
    length = parts[key].numel() + data.draw(st.sampled_from([0, 0, 0, -1, 1, 1000]))
    dtype = data.draw(st.sampled_from([parts[key].dtype] * 3 + [torch.int64]))
    noise = np.random.default_rng(data.draw(st.integers(0, 99))).bytes(8 * length + 8)
    parts[key] = torch.frombuffer(bytearray(noise), dtype=dtype)[:length]
    if parts[key].shape == shape and dtype == own_type:
        with suppress(MalformedError):
            assert layout_of(codec.decode(parts, layout_of(sent))) == layout_of(sent)
    else:
        with pytest.raises(MalformedError):
            codec.decode(parts, layout_of(sent))


def test_of_a_model_only_the_float32_matrices_are_encoded():
    model = {"w": torch.rand(9, 9), "b": torch.rand(9), "n": torch.tensor([[7]])}
    model["d"] = torch.rand(2, 2, dtype=torch.float64)
    codec = Coder.of_model("int4", CompressionSettings(), layout_of(model))
    decoded = codec.decode(codec.encode(model), layout_of(model))
    assert [decoded[name].equal(tensor) for name, tensor in model.items()] == [False] + [True] * 3
