"""Before a round: take back whoever has returned, and wait for those that it cannot do without."""

import time

from gradwire.playing.company import Company
from gradwire.playing.faults import FaultSchedule
from gradwire_core.errors import RunError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import SERVERS

POLL_SECONDS = 0.02


def muster(
    experiment: Experiment,
    company: Company,
    faults: FaultSchedule,
    number: int,
    to_score: bool = False,
) -> None:
    """To score the round before `number`, any one site will do."""

    def is_barred(name: str) -> bool:
        return faults.is_barred(name, number, company.losses.get(name, (None,))[0])

    patience = experiment.liveness.patience
    needed, quorum = ([], 1) if to_score else (experiment.needed_in(number), experiment.quorum)
    until = time.monotonic() + patience
    while company.absent:
        company.revive(company.absent)
        company.admit(is_barred)
        lack = _lack(experiment, company, needed, quorum)
        overdue = set(faults.due_back(number)).intersection(company.absent)
        if not (lack or overdue):
            return
        if time.monotonic() > until:
            if lack:
                when = f"after round {number - 1}" if to_score else f"in round {number}"
                raise RunError(f"waited {patience:g} s {when} for {lack}")
            faults.forget(overdue)
        company.wait_for_news(POLL_SECONDS)


def _lack(experiment: Experiment, company: Company, needed: list[str], quorum: int) -> str | None:
    absent = company.absent
    for name in filter(absent.__contains__, needed):
        return f"{name}, which {company.cause_of_loss(name)}"
    nodes = [name for name in absent if name not in SERVERS]
    if (left := experiment.node_count - len(nodes)) < quorum:
        cause = f"{nodes[0]} {company.cause_of_loss(nodes[0])}"
        return f"a quorum of {quorum} (nodes left: {left}; {cause})"
    return None
