"""A fork server: it imports everything once, and its children share that memory.

It obeys one command at a time from the orchestrator. When that pipe closes, however the
orchestrator ended, it kills every participant, and if it is killed itself they die with it.
"""

import gc
import multiprocessing
import os
import pickle
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path

from gradwire.launch.logs import log_to_stderr
from gradwire.launch.participant import join
from gradwire_core import linux
from gradwire_core.errors import InputError, RunError
from gradwire_core.models import kernels
from gradwire_core.node.invitation import Invitation


class Supervisor:
    def __init__(self) -> None:
        self._children: dict[str, BaseProcess] = {}
        self._arguments: dict[str, tuple[Invitation, Path]] = {}

    def start(self, invitations: list[Invitation], logs: Path) -> None:
        for invitation in invitations:
            self._arguments[invitation.name] = (invitation, logs / f"{invitation.name}.log")
            self._fork(invitation.name)

    def preload(self, modules: list[str]) -> None:
        for module in modules:
            import_module(module)
        gc.freeze()

    def exited(self) -> list[str]:
        return [name for name, child in self._children.items() if not child.is_alive()]

    def revive(self, names: list[str]) -> list[str]:
        dead = [name for name in self.exited() if name in names]
        for name in dead:
            self._children[name].close()
            self._fork(name)
        return dead

    def stop(self) -> None:
        for child in self._children.values():
            child.kill()
        for child in self._children.values():
            child.join()
        self._children.clear()

    def _fork(self, name: str) -> None:
        self._children[name] = multiprocessing.Process(None, _live, name, self._arguments[name])
        self._children[name].start()


def _live(invitation: Invitation, log: Path) -> None:
    linux.die_with_parent()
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
