"""Every way to place a job's model on its nodes, and what each would cost."""

from collections.abc import Iterator
from typing import NamedTuple

from gradwire.estimates.pace import Pace
from gradwire.estimates.timing import Timing, sampled_rounds
from gradwire.jobs.job import Job
from gradwire.jobs.payload import Sizes
from gradwire_core.errors import InputError
from gradwire_core.models.checks import cuts_of
from gradwire_core.models.handoff import handoff_depth, hides_the_input, places_in
from gradwire_core.models.network import Network

ANY = "*"  # in place of a hand-off


class Option(NamedTuple):
    framework: str
    cut: str | None
    handoff: str | None
    node_parameters: int
    node_flops_per_row: int
    flops_per_node: float
    payload_bytes_per_round: float
    payload_bytes: int
    seconds: float


def options_for(job: Job, pace: Pace, any_cut: bool, handoff: str | None) -> Iterator[Option]:
    experiment, sample = job.experiment, sampled_rounds(job.experiment)
    rows = sum(
        times * count for times, count in zip(job.census.rounds_in, job.shard_rows, strict=True)
    )
    rows_per_node = rows * experiment.train.local_epochs / experiment.node_count
    is_split = experiment.parts.is_split
    for network in _placements(job, any_cut, handoff) if is_split else [job.network]:
        sizes, (node_flops, _) = Sizes(experiment, network), network.flops()
        payload = job.census.payload(sizes, job.shard_rows)
        yield Option(
            framework=experiment.framework,
            cut=network.cut,
            handoff=network.handoff,
            node_parameters=network.node_parameters,
            node_flops_per_row=node_flops,
            flops_per_node=node_flops * rows_per_node,
            payload_bytes_per_round=payload / experiment.rounds,
            payload_bytes=payload,
            seconds=Timing(job, network, sizes, pace).of_run(sample),
        )


def _placements(job: Job, any_cut: bool, handoff: str | None) -> Iterator[Network]:
    """Of hand-offs, only those that would not send the raw input."""
    network, batch_size, refusals = job.network, job.experiment.train.batch_size, []
    cuts = list(cuts_of(network.whole).values()) if any_cut else [len(network.front)]
    for cut in cuts:
        front = network.divided(cut, cut).front
        *earlier, last = places_in(front, network.features)
        if last.obstacle:
            continue
        if handoff == ANY:
            usable = (p for p in reversed(earlier) if not p.obstacle and hides_the_input(front, p))
            yield from (network.divided(cut, place.depth) for place in (last, *usable))
        else:
            try:
                yield network.divided(
                    cut, handoff_depth(front, network.features, handoff, batch_size)
                )
            except InputError as refusal:
                refusals.append(refusal)
    if len(refusals) == len(cuts):
        raise refusals[-1]
