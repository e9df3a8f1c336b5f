"""A fork server: it imports everything once, and its children share that memory.

It obeys one command at a time from the orchestrator. When that pipe closes, however the
orchestrator ended, it kills every participant.
"""

import gc
import multiprocessing
import os
import pickle
import sys
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from gradwire.launch.participant import join
from gradwire.logs import log_to_stderr
from gradwire_core import linux
from gradwire_core.errors import InputError, RunError
from gradwire_core.models import kernels
from gradwire_core.node.invitation import Invitation


class Supervisor:
    def __init__(self) -> None:
        self._children: list[BaseProcess] = []

    def start(self, invitations: list[Invitation], logs: Path) -> None:
        for invitation in invitations:
            arguments = (invitation, logs / f"{invitation.name}.log")
            self._children.append(multiprocessing.Process(None, _live, invitation.name, arguments))
            self._children[-1].start()

    def exited(self) -> list[str]:
        return [child.name for child in self._children if not child.is_alive()]

    def stop(self) -> None:
        for child in self._children:
            child.kill()
        for child in self._children:
            child.join()
        self._children.clear()


def _live(invitation: Invitation, log: Path) -> None:
    with log.open("ab") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    log_to_stderr()
    try:
        join(invitation)
    except (InputError, RunError) as error:
        print(error, file=sys.stderr, flush=True)
    os._exit(0)  # other threads may be in the middle of a step


def main() -> None:
    multiprocessing.set_start_method("fork" if linux.AVAILABLE else "spawn")
    kernels.warm_up()
    gc.freeze()  # or each child's collector would touch, and so copy, the shared pages
    gc.enable()
    supervisor = Supervisor()
    try:
        with suppress(BrokenPipeError, EOFError):
            while True:
                command, *arguments = pickle.load(sys.stdin.buffer)
                pickle.dump(getattr(supervisor, command)(*arguments), sys.stdout.buffer)
                sys.stdout.buffer.flush()
    finally:
        supervisor.stop()
    os._exit(0)  # unloading torch in good order takes a quarter of a second
