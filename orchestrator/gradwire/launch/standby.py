"""A fork server takes longer to start than a small run, so it is kept a while for the next."""

import atexit
import os
import subprocess
import sys
from pathlib import Path
from threading import Timer
from typing import NamedTuple

STANDBY_SECONDS = 60
# Collecting garbage while torch and numba load would add a third to their import time.
SUPERVISE = "import gc; gc.disable(); from gradwire.launch.supervisor import main; main()"
ENVIRONMENT = {
    # No thread pool may exist before a fork. Each participant then sets its own thread count.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "GRPC_ENABLE_FORK_SUPPORT": "0",  # the supervisor makes no gRPC object
    "THP_MEM_ALLOC_ENABLE": "1",  # torch asks for huge pages: far fewer faults for large tensors
    # glibc would cache the slivers beside aligned blocks, and so keep freed tensors from merging.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # repeatable matrix products on CUDA
}


class ForkServer(NamedTuple):
    process: "subprocess.Popen[bytes]"
    origin: tuple[object, ...]  # what it has inherited


_idle: dict[Timer, ForkServer] = {}


def take() -> ForkServer:
    origin = (os.getpid(), Path.cwd(), dict(os.environ))
    for expiry, kept in list(_idle.items()):
        is_fit = kept.origin == origin and kept.process.poll() is None
        if is_fit and _idle.pop(expiry, None) is kept:
            expiry.cancel()
            return kept
    _end_all()
    process = subprocess.Popen(
        # -P keeps a user's own random.py or torch.py in the working folder out of it.
        [sys.executable, "-P", "-c", SUPERVISE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ENVIRONMENT,
        start_new_session=True,  # Ctrl-C reaches only the orchestrator, which cleans up
    )
    return ForkServer(process, origin)


def keep(server: ForkServer) -> None:
    """It must have no participant left, and owe no answer."""
    expiry: Timer = Timer(STANDBY_SECONDS, lambda: _expire(expiry))
    expiry.daemon, _idle[expiry] = True, server
    expiry.start()


def end(server: ForkServer) -> None:
    server.process.kill()
    server.process.communicate()


def _expire(expiry: Timer) -> None:
    expiry.cancel()
    if (server := _idle.pop(expiry, None)) and server.origin[0] == os.getpid():
        end(server)


@atexit.register
def _end_all() -> None:
    for expiry in list(_idle):
        _expire(expiry)
