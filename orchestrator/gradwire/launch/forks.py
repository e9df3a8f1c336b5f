"""Participants as processes on this machine: the orchestrator's end of the supervisor's pipes."""

import os
import pickle
import subprocess
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from gradwire_core.errors import RunError
from gradwire_core.node.invitation import Invitation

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


class Forks:
    def __init__(self) -> None:
        self._has_started, self._supervisor = False, _start_supervisor()

    def fork(self, invitations: Sequence[Invitation], logs: Path) -> None:
        self._has_started = True
        self._ask("start", invitations, logs)

    def preload(self, modules: Sequence[str]) -> None:
        """Once for all the participants that are forked later, rather than once in each."""
        self._ask("preload", modules)

    def exited(self) -> list[str]:
        return list(self._ask("exited"))

    def revive(self, names: Collection[str]) -> list[str]:
        return list(self._ask("revive", list(names)))

    def stop(self) -> None:
        try:
            self._ask("stop")
        except RunError:  # its participants have died with it, and the next run needs another
            self.close()
            self._has_started, self._supervisor = False, _start_supervisor()

    def close(self) -> None:
        if not self._has_started:
            self._supervisor.kill()  # rather than wait for it to warm up
        self._supervisor.communicate()

    def _ask(self, *command: object) -> Any:
        commands, answers = self._supervisor.stdin, self._supervisor.stdout
        assert commands
        assert answers
        try:
            pickle.dump(command, commands)  # only between this process and its own child
            commands.flush()
            return pickle.load(answers)
        except (OSError, EOFError):
            raise RunError("the process that starts the participants has died") from None


def _start_supervisor() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        # -P keeps a user's own random.py or torch.py in the working folder out of it.
        [sys.executable, "-P", "-c", SUPERVISE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ENVIRONMENT,
        start_new_session=True,  # Ctrl-C reaches only the orchestrator, which cleans up
    )
