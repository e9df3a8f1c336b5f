"""Participants as processes on this machine, forked by a supervisor."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from gradwire_core import linux
from gradwire_core.errors import RunError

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


class LocalLauncher:
    def __init__(self) -> None:
        linux.allow_many_sockets()
        self._has_started = False
        self._supervisor = subprocess.Popen(
            # -P keeps a user's own random.py or torch.py in the working folder out of it.
            [sys.executable, "-P", "-c", SUPERVISE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ENVIRONMENT,
            start_new_session=True,  # Ctrl-C reaches only the orchestrator, which cleans up
        )

    def start(self, names: Sequence[str], coordinator: str, secret: str, logs: Path) -> None:
        self._has_started = True
        self._ask("start", names=names, coordinator=coordinator, secret=secret, logs=str(logs))

    def exited(self) -> dict[str, int]:
        return dict(self._ask("exited"))

    def stop(self) -> None:
        with suppress(RunError):  # without it, participants leave when the coordinator hangs up
            self._ask("stop")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._has_started:
            self._supervisor.kill()  # rather than wait for it to warm up
        self._supervisor.communicate()

    def _ask(self, command: str, **arguments: object) -> Any:
        commands, answers = self._supervisor.stdin, self._supervisor.stdout
        assert commands
        assert answers
        try:
            print(json.dumps([command, arguments]), file=commands, flush=True)
            return json.loads(answers.readline())
        except (OSError, json.JSONDecodeError):
            raise RunError("the process that starts the participants has died") from None
