"""Processes that each conduct one run at a time, because a process has one set of torch threads.

A worker obeys its parent through a pipe. When that closes, however the parent ended, the worker
ends, and so its participants do.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from gradwire.campaigns.runners import Runner, explain, here
from gradwire.launch.launcher import Placement, open_launcher
from gradwire_core.data.dataset import Dataset
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment

# Not multiprocessing, which would import the user's script again, and which Dask's workers forbid.
WORK = "from gradwire.campaigns.workers import main; main()"
SECONDS_TO_STOP = 30


class WorkerDiedError(RunError):
    """Through no known fault of its run."""


class Worker:
    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", WORK],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches only the parent, which passes it on once
        )

    def check(self, experiment: Experiment) -> None:
        self._ask(experiment)

    def conduct(self, experiment: Experiment, dataset_folder: Path, folder: Path) -> None:
        self._ask(experiment, dataset_folder, folder)

    def is_alive(self) -> bool:
        return self.process.poll() is None

    def _ask(self, *request: object) -> None:
        requests, answers = self.process.stdin, self.process.stdout
        assert requests
        assert answers
        try:
            pickle.dump((self._placement, *request), requests)  # only to this process's own child
            requests.flush()
            failure = pickle.load(answers)
        except (OSError, EOFError, ValueError):  # the last, once `stop` has closed the pipes
            status = self.process.wait()
            raise WorkerDiedError(f"its worker process ended with status {status}") from None
        if failure:
            stop([self])  # or one whose launcher is broken would fail every later run
            raise failure


def stop(workers: Sequence[Worker]) -> None:
    """Gives each run the time to record that it was interrupted."""
    for worker in workers:
        worker.process.terminate()
    for worker in workers:
        with suppress(subprocess.TimeoutExpired):
            worker.process.wait(SECONDS_TO_STOP)
        with suppress(BrokenPipeError), worker.process as process:  # which closes its pipes
            process.kill()


class Workers:
    """`--jobs`. A worker is started when a run needs it, and serves later runs too."""

    def __init__(self, placement: Placement, count: int) -> None:
        self._placement, self._count = placement, count
        self._lock, self._is_closed = Lock(), False
        self._started = [Worker(placement)]  # it warms up while the data is read
        self._idle = self._started.copy()

    def check(self, experiment: Experiment) -> None:
        with self._borrow() as worker:
            worker.check(experiment)

    def slots(self) -> int:
        return self._count

    def conduct(self, experiment: Experiment, dataset: Dataset, folder: Path) -> None:
        with self._borrow() as worker:
            worker.conduct(experiment, dataset.folder, folder)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        stop(self._started)

    @contextmanager
    def _borrow(self) -> Iterator[Worker]:
        with self._lock:
            if self._is_closed:
                raise RunError("the campaign was interrupted")
            if not self._idle:
                self._started.append(Worker(self._placement))
            worker = self._idle.pop() if self._idle else self._started[-1]
        try:
            yield worker
        finally:
            if worker.is_alive():
                self._idle.append(worker)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that no `print` can reach the pipe
    requests: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=[requests], daemon=True).start()
    with suppress(KeyboardInterrupt):
        placement, *request = requests.get()
        try:
            with here(open_launcher(placement), metrics=None, quiet=True) as runner:
                while True:
                    pickle.dump(_obey(runner, *request), answers)
                    _, *request = requests.get()
        except InputError as refusal:  # of the placement
            pickle.dump(refusal, answers)
    os._exit(0)


def _listen(requests: SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)  # at once, because another campaign may now take the folder


def _obey(runner: Runner, experiment: Experiment, *paths: Path) -> Exception | None:
    try:
        runner.check(experiment)
        if paths:
            runner.conduct(experiment, Dataset.open(paths[0]), paths[1])
    except InputError as refusal:
        return refusal
    except Exception as failure:
        return RunError(explain(failure))
    return None
