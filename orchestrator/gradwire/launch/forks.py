"""Participants as processes on this machine: the orchestrator's end of the supervisor's pipes."""

import pickle
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from gradwire.launch import standby
from gradwire_core.errors import RunError
from gradwire_core.node.invitation import Invitation


class Forks:
    def __init__(self) -> None:
        self._server = standby.take()
        self._is_idle = True

    def fork(self, invitations: Sequence[Invitation], logs: Path) -> None:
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
            standby.end(self._server)
            self._server = standby.take()
        self._is_idle = True

    def close(self) -> None:
        if self._is_idle:
            standby.keep(self._server)
        else:
            self._server.process.communicate()

    def _ask(self, *command: object) -> Any:
        self._is_idle = False
        commands, answers = self._server.process.stdin, self._server.process.stdout
        assert commands
        assert answers
        try:
            pickle.dump(command, commands)  # only between this process and its own child
            commands.flush()
            return pickle.load(answers)
        except (OSError, EOFError):
            raise RunError("the process that starts the participants has died") from None
        except KeyboardInterrupt:  # its answer would be taken for that of the next command
            self._server.process.kill()
            raise
