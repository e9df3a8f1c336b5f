"""One run, from launching its participants to its summary."""

import secrets
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from gradwire import orders
from gradwire.coordinator import Coordinator
from gradwire.display import Display
from gradwire.evaluation import Evaluator, check_finite
from gradwire.job import Job
from gradwire.launch.launcher import Launcher
from gradwire.results.recorder import Recorder, RoundOutcome
from gradwire_core.errors import RunError
from gradwire_core.learning.schedule import RoundPlan, plan_rounds


def conduct(job: Job, launcher: Launcher, folder: Path, display: Display) -> None:
    """However the run ends, its folder says so. A RunError ends only this run."""
    recorder, evaluator = Recorder(job, folder), Evaluator(job)
    secret, names = secrets.token_urlsafe(32), job.experiment.participants
    coordinator = Coordinator(names, secret, launcher.exited)
    status, error, test = "failed", None, []
    try:
        with _torch_threads(job.experiment.threads.evaluation), display.rounds(job.experiment):
            with ExitStack() as cleanup:
                scorer = cleanup.enter_context(ThreadPoolExecutor(1))
                cleanup.enter_context(coordinator)
                cleanup.callback(launcher.stop)
                launcher.start(names, coordinator.address, secret, recorder.logs)
                _assemble(job, coordinator)
                _train(job, coordinator, evaluator, recorder, display, scorer)
            test = evaluator.test()
        status = "completed"
    except RunError as failure:
        error = str(failure)
    except BaseException as other:
        is_interrupt = isinstance(other, KeyboardInterrupt)
        status, error = ("interrupted", None) if is_interrupt else ("failed", repr(other))
        raise
    finally:
        recorder.finish(status, error, evaluator, test, coordinator.control_bytes())


def _assemble(job: Job, coordinator: Coordinator) -> None:
    coordinator.ask(orders.welcome(job))
    ready = coordinator.ask(orders.start(job))
    coordinator.ask(orders.roster({name: answer.report.address for name, answer in ready.items()}))


def _train(
    job: Job,
    coordinator: Coordinator,
    evaluator: Evaluator,
    recorder: Recorder,
    display: Display,
    scorer: ThreadPoolExecutor,
) -> None:
    """Each round is scored while the next one trains, unless its score may end the run."""

    def score_and_record(outcome: RoundOutcome) -> None:
        number, layers = outcome.plan.number, outcome.layers
        validation = evaluator.validate(number, layers) if layers else []
        display.round_ended(recorder.add_round(outcome, validation))

    scoring: Future[None] = scorer.submit(lambda: None)
    for plan in plan_rounds(job.experiment):
        outcome = _play(job, coordinator, plan, evaluator.holders(plan))
        scoring.result()
        may_stop = outcome.layers and evaluator.is_out_of_patience(plan.number)
        scoring = scorer.submit(score_and_record, outcome)
        if may_stop:
            scoring.result()
            if evaluator.is_out_of_patience(plan.number):
                break
    scoring.result()


def _play(job: Job, coordinator: Coordinator, plan: RoundPlan, holders: list[str]) -> RoundOutcome:
    started = time.perf_counter()
    played = coordinator.ask(orders.play(job, plan))
    work = {name: answer.report.work for name, answer in played.items()}
    for name, done in work.items():
        check_finite(done.loss_sum, name, plan.number)
    # Only now has everything arrived everywhere, so the counters are read in a second step.
    inspected = coordinator.ask(orders.inspect(job, played, holders))
    return RoundOutcome(
        plan=plan,
        seconds=time.perf_counter() - started,
        work=work,
        links={name: answer.report.links for name, answer in inspected.items()},
        layers={name: inspected[name].tensors for name in holders},
    )


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    """This may be the user's own process, so the setting is put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
