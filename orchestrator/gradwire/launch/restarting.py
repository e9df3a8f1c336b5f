"""`join --supervise`: the participant as a child process, started again whenever it is killed."""

import logging
import os
import subprocess
import sys
import time

from gradwire_core import linux

CHILD_VARIABLE = "GRADWIRE_SUPERVISED"
LEAST_LIFE_SECONDS = 1

log = logging.getLogger(__name__)


def is_supervised() -> bool:
    return CHILD_VARIABLE in os.environ


def supervise() -> int:
    """Run this process's command line until it ends by itself. Returns its exit status."""
    command = [sys.executable, "-Pm", "gradwire", *sys.argv[1:]]
    tie = linux.die_with_parent if linux.AVAILABLE else None  # Windows takes none
    while True:
        started = time.monotonic()
        environment = os.environ | {CHILD_VARIABLE: "1"}
        status = subprocess.call(command, env=environment, preexec_fn=tie)
        if status in (0, 1, 2):
            return status
        log.info("the participant died with status %d; starting it again", status)
        time.sleep(max(0, started + LEAST_LIFE_SECONDS - time.monotonic()))
