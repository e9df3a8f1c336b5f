"""What the kernels cost a process, where they keep their code, and that their bits repeat."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from gradwire_core.models import nids_cnn
from gradwire_core.models.kernels import accelerate, matching

DIGEST = """
import hashlib, torch
from gradwire_core.models import nids_cnn
from gradwire_core.models.kernels import accelerate

for threads in (1, 2):
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    model = nids_cnn.build(91, 9)
    accelerate(model)(torch.rand(75, 91)).square().sum().backward()
    print(hashlib.sha256(b"".join(p.grad.numpy().tobytes() for p in model.parameters())).digest())
"""


def python(program, *prefix, **environment):
    command = [*prefix, sys.executable, "-c", program]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_warming_up_starts_no_threads_and_only_convolutions_need_it():
    python(
        """
import os, sys
from gradwire_core.models import beamforming_mlp, kernels

kernels.accelerate(beamforming_mlp.build(12, 2))
assert "numba" not in sys.modules
threads = os.listdir("/proc/self/task")
kernels.warm_up()
assert set(os.listdir("/proc/self/task")) <= set(threads)
assert "torch._dynamo" not in sys.modules
""",
        OPENBLAS_NUM_THREADS="1",
    )


def test_every_process_computes_the_same_bits():
    assert python(DIGEST) == python(DIGEST)


@pytest.mark.parametrize("cut", [1, 2, 3, 4])
def test_the_bits_do_not_depend_on_alignment(cut):
    model = nids_cnn.build(91, 9)
    sent = accelerate(model[:cut])(torch.rand(40, 91)).detach()

    def step(offset):
        x = torch.empty(sent.numel() + offset).as_strided(sent.shape, sent.stride(), offset)
        y = accelerate(model[cut:])(x.copy_(sent).requires_grad_())
        return y, *torch.autograd.grad(y.square().sum(), [x, *model[cut:].parameters()])

    for offset in (1, 4, 7):
        assert all(map(torch.equal, step(0), step(offset)))


@pytest.fixture
def read_only_installation(tmp_path):
    """Runs a step from a copy of the package that nobody may write to, given a cache folder."""
    prefix = []
    if sys.platform != "linux" or os.getuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("this user may write anywhere")
        prefix = ["setpriv", "--bounding-set=-dac_override"]
    site = tmp_path / "site"
    package = Path(matching.__file__).parents[2]
    shutil.copytree(package, site / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    folders = [site, *(path for path in site.rglob("*") if path.is_dir())]
    for folder in folders:
        folder.chmod(0o555)
    yield lambda cache: python(DIGEST, *prefix, PYTHONPATH=str(site), XDG_CACHE_HOME=str(cache))
    for folder in folders:
        folder.chmod(0o755)


def test_a_read_only_installation_compiles_once(read_only_installation, tmp_path):
    def stored():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/**/*.nbc")}

    first, written = read_only_installation(tmp_path / "cache"), stored()
    assert written
    assert read_only_installation(tmp_path / "cache") == first
    assert stored() == written


def test_no_cache_need_be_writable(read_only_installation, tmp_path):
    assert read_only_installation(tmp_path / "site" / "cache") == python(DIGEST)
    assert not list(tmp_path.rglob("*.nbc"))
