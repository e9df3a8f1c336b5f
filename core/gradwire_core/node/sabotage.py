"""Scheduled faults. Only the victim knows when it is in the middle of its work, so it strikes."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

from gradwire_core.wire.endpoint import Endpoint
from gradwire_proto.control_pb2 import Fault

# It ends early if its parent dies meanwhile, because that closes the pipe.
FREEZE_PARENT = """
import os, select, signal, sys
parent = os.getppid()
os.kill(parent, signal.SIGSTOP)
if not select.select([sys.stdin], [], [], float(sys.argv[1]))[0]:
    os.kill(parent, signal.SIGCONT)
"""

log = logging.getLogger(__name__)


class Saboteur:
    def __init__(
        self, training: Endpoint, control: Endpoint, last_words: Callable[[], None]
    ) -> None:
        self._training, self._control, self._last_words = training, control, last_words
        self._fault: Fault | None = None
        self._steps_left = 0
        self._striking = threading.Lock()

    def arm(self, fault: Fault) -> None:
        if not fault.HasField("after_steps"):
            self._inflict(fault)
            return
        self._fault, self._steps_left = fault, fault.after_steps
        self._aim()

    def stepped(self) -> None:
        self._steps_left -= 1
        self._aim()
        if self._fault and self._fault.mode != "disconnect" and self._steps_left <= 0:
            self.strike()

    def strike(self) -> None:
        """Now, if it is still due: a round may hold fewer steps or transfers than foreseen."""
        with self._striking:  # other transfers that are halfway wait here, and are cut too
            fault, self._fault = self._fault, None
            if fault:
                self._last_words()
                self._inflict(fault)

    def _aim(self) -> None:
        """A cut waits for the middle of the next transfer."""
        if self._fault and self._fault.mode == "disconnect" and self._steps_left <= 1:
            self._training.line.halfway = self.strike

    def _inflict(self, fault: Fault) -> None:
        log.info("struck by a scheduled %s", fault.mode)
        match fault.mode:
            case "kill":
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            case "hang":
                freeze = [sys.executable, "-IS", "-c", FREEZE_PARENT, str(fault.seconds)]
                with subprocess.Popen(freeze, stdin=subprocess.PIPE) as freezer:
                    freezer.wait()
            case "disconnect":
                self._control.meter.cut()
                self._training.meter.cut()
                self._training.give_up()
