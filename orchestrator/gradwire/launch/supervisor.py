"""A fork server: it imports everything once, and its children share that memory.

It obeys one JSON line at a time from the orchestrator. When that pipe closes, however the
orchestrator ended, it kills every participant.
"""

import gc
import json
import logging
import multiprocessing
import os
import sys
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from gradwire.launch.participant import join
from gradwire_core import linux
from gradwire_core.models import kernels
from gradwire_core.wire.credentials import Credentials


class Supervisor:
    def __init__(self) -> None:
        self._children: dict[str, BaseProcess] = {}

    def start(self, names: list[str], coordinator: str, secret: str, logs: str) -> None:
        for name in names:
            arguments = (coordinator, Credentials(name, secret), Path(logs, f"{name}.log"))
            self._children[name] = multiprocessing.Process(None, _live, name, arguments)
            self._children[name].start()

    def exited(self) -> dict[str, int]:
        codes = {name: child.exitcode for name, child in self._children.items()}
        return {name: code for name, code in codes.items() if code is not None}

    def stop(self) -> None:
        for child in self._children.values():
            child.kill()
        for child in self._children.values():
            child.join()
        self._children.clear()


def _live(coordinator: str, credentials: Credentials, log: Path) -> None:
    with log.open("ab") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    logging.basicConfig(level=logging.INFO, format="%(asctime)s [%(process)d] %(message)s")
    join(coordinator, credentials)


def main() -> None:
    multiprocessing.set_start_method("fork" if linux.AVAILABLE else "spawn")
    kernels.warm_up()
    gc.freeze()  # or each child's collector would touch, and so copy, the shared pages
    gc.enable()
    supervisor = Supervisor()
    try:
        with suppress(BrokenPipeError):
            for line in sys.stdin:
                command, arguments = json.loads(line)
                print(json.dumps(getattr(supervisor, command)(**arguments)), flush=True)
    finally:
        supervisor.stop()
    os._exit(0)  # unloading torch in good order takes a quarter of a second
