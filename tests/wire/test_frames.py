import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gradwire_core.tensors import Spec, layout_of
from gradwire_core.wire.frames import CHUNK_BYTES, MalformedError, pack, unpack
from gradwire_proto.training_pb2 import Weights


def receive(frames, layout):
    frames = iter(frames)
    return unpack(next(frames), frames, Weights, lambda _: layout)


@st.composite
def tensors(draw):
    shape = draw(st.lists(st.integers(0, 5), max_size=4))
    dtype = draw(st.sampled_from([torch.float32, torch.bfloat16, torch.int64, torch.bool]))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 99)))
    tensor = (9 * torch.randn(shape, generator=generator)).to(dtype)
    tensor = tensor.permute(draw(st.permutations(range(len(shape)))))
    return tensor[..., ::2] if shape and draw(st.booleans()) else tensor


@given(
    st.dictionaries(st.text(max_size=5), tensors(), max_size=4),
    st.sampled_from([7, 200, CHUNK_BYTES]),
)
def test_any_tensors_arrive_unchanged(sent, chunk_bytes):
    header, received = receive(pack(Weights(serial=7), sent, chunk_bytes), layout_of(sent))
    assert header.serial == 7
    torch.testing.assert_close(received, sent, rtol=0, atol=0)


@pytest.mark.parametrize(
    "size", [CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 3 * CHUNK_BYTES + 200]
)
def test_frames_are_ordinary_protobuf(size):
    content = torch.randint(256, (size,), dtype=torch.uint8)
    sent = {"a": content[:1000], "b": content[1000:]}
    messages = [Weights.FromString(frame) for frame in pack(Weights(age=3), sent)]
    assert len(messages) == -(-size // CHUNK_BYTES)
    assert [(t.name, t.dtype) for t in messages[0].tensors] == [("a", "uint8"), ("b", "uint8")]
    assert b"".join(message.chunk for message in messages) == content.numpy().tobytes()

    _, received = receive([message.SerializeToString() for message in messages], layout_of(sent))
    assert torch.equal(torch.cat([received["a"], received["b"]]), content)


def test_channels_last_keeps_its_strides():
    sent = {"x": torch.randn(4, 6, 5).transpose(1, 2)}
    _, received = receive(pack(Weights(), sent), layout_of(sent))
    assert received["x"].stride() == sent["x"].stride()


@pytest.mark.parametrize(
    "description",
    [
        {"name": "w", "dtype": "float32", "shape": [25 * 10**9]},
        {"name": "w", "dtype": "float32", "shape": [3, 2]},
        {"name": "w", "dtype": "int32", "shape": [2, 3]},
        {"name": "v", "dtype": "float32", "shape": [2, 3]},
        {"name": "w", "dtype": "float32", "shape": [2, 3], "order": [1, 1]},
    ],
)
def test_a_tensor_that_the_model_does_not_have_is_refused(description):
    frame = Weights(tensors=[description], chunk=bytes(24)).SerializeToString()
    with pytest.raises(MalformedError):
        receive([frame], {"w": Spec(torch.float32, (2, 3))})


@pytest.mark.parametrize(
    "damage", [lambda f: f[:-1], lambda f: [*f[:-1], f[-1] + b"x"], lambda f: [f[0], *f]]
)
def test_chunks_that_do_not_add_up_are_refused(damage):
    sent = {"w": torch.zeros(CHUNK_BYTES // 2 + 5)}
    with pytest.raises(MalformedError, match="do not add up"):
        receive(damage(list(pack(Weights(), sent))), layout_of(sent))


@given(st.binary(max_size=40))
def test_noise_is_refused(noise):
    with pytest.raises(MalformedError):
        receive([noise], {"weight": Spec(torch.float32, (50,))})
