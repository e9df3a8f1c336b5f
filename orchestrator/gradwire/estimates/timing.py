"""The time that rounds will take on the configured links, with all participants on this machine."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from gradwire.estimates.pace import Pace
from gradwire.jobs.job import Job
from gradwire.jobs.payload import Sizes
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import Agreement, Training, node_name
from gradwire_core.learning.exchanges import Exchange
from gradwire_core.learning.local import steps_per_round
from gradwire_core.learning.schedule import RoundPlan, plan_rounds
from gradwire_core.models.network import Network
from gradwire_core.schema.network import Access
from gradwire_core.wire.shaping import Path

# CPU time beside the steps, as measured on loopback. Both ends of a link are counted.
SECONDS_PER_BYTE = 0.8e-9
SECONDS_PER_MESSAGE = 0.5e-3
SECONDS_PER_PARTICIPANT_ROUND = 3e-3
SECONDS_TO_WARM_UP = 0.05  # a node's first connections and steps
SAMPLED_ROUNDS = 50

Clocks = dict[int, float]  # by node, the seconds from the round's start until it is ready


class _Chain(NamedTuple):
    """A split node's round, if it never had to wait for another."""

    first_up: float
    last_down: float
    whole: float
    backend: float  # the part of it that is the back end's work
    step: float  # the back end's work on its first batch


def sampled_rounds(experiment: Experiment) -> list[RoundPlan]:
    return list(islice(plan_rounds(experiment), SAMPLED_ROUNDS))


class Timing:
    def __init__(self, job: Job, network: Network, sizes: Sizes, pace: Pace) -> None:
        self._experiment = experiment = job.experiment
        self._rows, self._sizes = job.shard_rows, sizes
        self._access = [experiment.network.of(node_name(n)) for n in range(experiment.node_count)]
        self._up = [Path.between(access, Access()) for access in self._access]
        self._down = [Path.between(Access(), access) for access in self._access]
        near, far = network.flops()
        self._backend_row = pace.row_seconds(job) * far / max(near + far, 1)
        self._node_row = pace.row_seconds(job) - self._backend_row
        self._coding_row = 0.0
        if experiment.parts.is_split:
            codecs = experiment.compression
            both = (
                pace.codec_seconds(name, codecs) for name in (codecs.activations, codecs.gradients)
            )
            self._coding_row = sum(both) * math.prod(network.smashed_row().shape)
            self._chains = [self._chain(node) for node in range(experiment.node_count)]

    def of_run(self, sample: Sequence[RoundPlan]) -> float:
        """Starting the participants comes on top."""
        warm_up = SECONDS_TO_WARM_UP * len(sample[0].active) / _cores()
        return warm_up + self._experiment.rounds * fmean(map(self.of_round, sample))

    def of_round(self, plan: RoundPlan) -> float:
        parts, sizes = self._experiment.parts, self._sizes
        orders = SECONDS_PER_PARTICIPANT_ROUND * (len(plan.active) + len(parts.servers)) / _cores()
        if parts.agreement is Agreement.GOSSIP:
            return orders + self._gossip(plan)
        federates = parts.agreement is Agreement.SERVER
        clocks = dict.fromkeys(plan.rotation, 0.0)
        for node in plan.refreshed if federates else ():
            clocks[node] += _seconds(self._up[node], 0) + _seconds(self._down[node], sizes.download)
        clocks = self._split(clocks) if parts.is_split else self._alone(clocks)
        for node in plan.active if federates and plan.averages else ():
            clocks[node] += _seconds(self._up[node], sizes.upload) + _seconds(self._down[node], 0)
        sent = dict(clocks)
        for exchange in plan.exchanges:
            clocks = self._exchange(exchange, clocks, sent)
        return orders + max(*clocks.values(), *sent.values())

    def _alone(self, clocks: Clocks, share: float = 1) -> Clocks:
        """Nodes that outnumber the cores slow each other down."""
        work = {node: share * self._processed(node) * self._node_row for node in clocks}
        crowded = sum(work.values()) / _cores()
        return {n: clocks[n] + max(own, crowded) * self._slowdown(n) for n, own in work.items()}

    def _gossip(self, plan: RoundPlan) -> float:
        settings = self._experiment.gossip
        if settings.clock == "free":
            return settings.exchanges * settings.period
        clocks = dict.fromkeys(plan.active, 0.0)
        sent = dict(clocks)
        for exchange in plan.exchanges:
            clocks = self._alone(self._exchange(exchange, clocks, sent), 1 / settings.exchanges)
        return max(*clocks.values(), *sent.values())

    def _exchange(self, exchange: Exchange, clocks: Clocks, sent: Clocks) -> Clocks:
        """`sent` is moved on to when each node's pushes, which share its uplink, have arrived."""
        size, after = self._sizes.push, dict(clocks)
        left: dict[tuple[int, int], float] = {}

        def push(sender: int, receivers: list[int], at: float) -> None:
            if receivers:
                began = max(at, sent[sender] - 2 * self._path(sender, receivers[0]).latency)
                for receiver, copies in Counter(receivers).items():
                    path = self._path(sender, receiver)
                    shared = len(receivers) * size / path.uplink
                    arrival = began + max(shared + path.latency, _seconds(path, copies * size))
                    left[sender, receiver] = arrival
                    sent[sender] = max(sent[sender], arrival + path.latency)

        for node, part in exchange.items():
            push(node, part.send_before, clocks[node])
        for node, part in exchange.items():
            arrivals = [left[sender, node] for sender in part.receive]
            first = min((clocks[sender] for sender in part.receive), default=0)
            taken_in = first + _seconds(self._down[node], len(arrivals) * size) * bool(arrivals)
            after[node] = max(clocks[node], taken_in, *arrivals)
            push(node, part.send_after, after[node])
        return after

    def _split(self, clocks: Clocks) -> Clocks:
        chains = {node: self._chains[node] for node in clocks}  # in the back end's order
        free, after = 0.0, {}
        for node, chain in chains.items():
            served = max(free, clocks[node] + chain.first_up)
            after[node] = served + chain.whole - chain.first_up
            in_turn = self._experiment.parts.training is Training.FRONT_IN_TURN
            free = after[node] - chain.last_down if in_turn else served + chain.step
        first, start = next(iter(chains.values())), min(clocks.values())
        least = max(
            first.first_up + sum(chain.backend for chain in chains.values()) + first.last_down,
            self._waves(chains),
            sum(map(self._cpu_seconds, chains)) / _cores(),
        )
        return {node: max(ready, start + least) for node, ready in after.items()}

    def _waves(self, chains: dict[int, _Chain]) -> float:
        """A crowded back end invites so many batches at a time: the full ones, then the rest."""
        assert self._sizes.crossing
        if not (at_once := self._sizes.crossing.batches_in_flight()):
            return 0
        size, epochs = self._experiment.train.batch_size, self._experiment.train.local_epochs
        full = sum(self._rows[node] // size for node in chains)
        rests = [rest for node in chains if (rest := self._rows[node] % size)]
        full_waves, other_waves = math.ceil(full / at_once), math.ceil(len(rests) / at_once)
        rows = full_waves * size + other_waves * fmean(rests or [0])
        return epochs * rows * fmean(c.whole / self._processed(n) for n, c in chains.items())

    def _chain(self, node: int) -> _Chain:
        train, sizes, rows = self._experiment.train, self._sizes, self._rows[node]
        up, down, steps = self._up[node], self._down[node], steps_per_round(rows, train)
        first, last = min(rows, train.batch_size), (rows - 1) % train.batch_size + 1
        sent, received = sizes.batches(rows)
        assert sizes.crossing
        trips = 2 * steps if sizes.crossing.batches_in_flight() else steps  # it asks first
        own_row = self._node_row * self._slowdown(node) + self._coding_row
        return _Chain(
            first_up=first * own_row / 2 + _seconds(up, sizes.batch(first)[0]),
            last_down=last * own_row / 2 + _seconds(down, sizes.batch(last)[1]),
            whole=self._processed(node) * (own_row + self._backend_row)
            + _seconds(up, sent, trips)
            + _seconds(down, received, trips),
            backend=self._processed(node) * self._backend_row,
            step=first * self._backend_row,
        )

    def _cpu_seconds(self, node: int) -> float:
        row = self._node_row + self._backend_row + self._coding_row
        wire = sum(self._sizes.batches(self._rows[node])) * SECONDS_PER_BYTE
        messages = 2 * steps_per_round(self._rows[node], self._experiment.train)
        return self._processed(node) * row + wire + messages * SECONDS_PER_MESSAGE

    def _path(self, sender: int, receiver: int) -> Path:
        return Path.between(self._access[sender], self._access[receiver])

    def _processed(self, node: int) -> int:
        return self._rows[node] * self._experiment.train.local_epochs

    def _slowdown(self, node: int) -> float:
        return self._access[node].slowdown or 1


def _seconds(path: Path, size: int, messages: int = 1) -> float:
    fixed = path.latency + SECONDS_PER_MESSAGE
    return messages * fixed + size * max(1 / path.rate, SECONDS_PER_BYTE)


def _cores() -> int:
    return os.cpu_count() or 1
