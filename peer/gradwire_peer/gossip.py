"""A gossiping peer, on either clock."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice

from gradwire_core.frameworks import node_index
from gradwire_core.learning.gossip import GossipModel, Rumour
from gradwire_core.learning.local import Rows, Tally
from gradwire_core.learning.tokens import TokenAccount
from gradwire_core.node.role import Assignment, Progress
from gradwire_core.seeds import random_stream
from gradwire_core.tensors import Tensors
from gradwire_core.wire.inbox import UNSCHEDULED
from gradwire_peer.neighbourhood import Neighbourhood
from gradwire_proto.control_pb2 import Round
from gradwire_proto.training_pb2 import Weights


class GossipPeer:
    saved: tuple[str, ...] = ("_learner", "_model", "_account", "_conduct")

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        self._seed, self._node = assignment.experiment.seed, node_index(assignment.name)
        self._settings = assignment.experiment.gossip
        self._deadline, self._progress = assignment.experiment.liveness.deadline, progress
        self._training = assignment.local_training(progress)
        self._learner, self._loss = self._training.learner, assignment.loss
        self._conduct = self._training.conduct
        self._model = GossipModel(self.model(), assignment.experiment, self._conduct.start)
        self._account = TokenAccount(self._settings)
        self._inbox = assignment.endpoint.inbox
        self._neighbourhood = Neighbourhood(assignment, self._model.layout())

    def play(self, order: Round, tally: Tally) -> None:
        self._training.begin_round(order.number, tally)
        self._stream = random_stream(self._seed, "peer", self._node, order.number)
        if self._settings.clock == "rounds":
            self._play_exchanges(order, tally)
        else:
            self._run_free(order.neighbours, tally)

    def model(self) -> Tensors:
        return self._learner.state()

    def _play_exchanges(self, order: Round, tally: Tally) -> None:
        """Each exchange is a merge, and then an equal part of the round's batches."""
        batches, started = self._training.batches(), time.monotonic()
        steps, longer_parts = divmod(self._training.steps_per_round, len(order.exchanges))
        for number, exchange in enumerate(order.exchanges):
            self._send(exchange.send_before, order.serial, number)
            # Waiting any longer for a straggler would make this peer late as well.
            share = (number + 0.5) / len(order.exchanges)
            until = self._deadline and started + share * self._deadline
            for sender, copies in Counter(exchange.receive).items():
                if pushed := self._neighbourhood.take(sender, number, tally, until):
                    for _ in range(copies):
                        self._merge(*pushed)
            self._conduct.mark_start()
            self._train(islice(batches, steps + (number < longer_parts)))
        self._progress.trained()
        self._neighbourhood.flush(tally)

    def _run_free(self, neighbours: Sequence[str], tally: Tally) -> None:
        """Send on a timer; merge and train on receipt. A round is only a window of time."""
        settings = self._settings
        batches = chain.from_iterable(self._training.batches() for _ in count())
        start = time.monotonic()
        end = start + settings.exchanges * settings.period
        tick = start + self._stream.random() * settings.period
        steps_owed = 0
        while (now := time.monotonic()) < end and not self._inbox.closed.is_set():
            if now >= tick:
                tick += settings.period
                sends = self._account.sends_on_period(self._stream) if settings.tokens else 1
                self._send_at_random(neighbours, sends)
            until = now if steps_owed else min(tick, end)
            while pushed := self._neighbourhood.take_first(tally, until):
                self._merge(*pushed)
                steps_owed = math.ceil(self._training.steps_per_round / settings.exchanges)
                self._send_at_random(neighbours, self._account.sends_on_receipt(self._stream))
                self._conduct.mark_start()
                until = now
            if steps_owed:
                self._train(islice(batches, 1))
                steps_owed -= 1

    def _send_at_random(self, neighbours: Sequence[str], sends: int) -> None:
        if neighbours:
            self._send([neighbours[i] for i in self._stream.integers(len(neighbours), size=sends)])

    def _send(self, receivers: Sequence[str], serial: int = UNSCHEDULED, exchange: int = 0) -> None:
        if receivers:
            shared = self._conduct.shared(self.model())
            tensors, age, seed = self._model.rumour(shared, int(self._stream.integers(2**63)))
            header = Weights(serial=serial, exchange=exchange, age=age, sample_seed=seed)
            self._neighbourhood.push(receivers, header, tensors)

    def _merge(self, header: Weights, tensors: Tensors) -> None:
        received = Rumour(tensors, header.age, header.sample_seed)
        self._model.merge(received, self._neighbourhood.completed)

    def _train(self, batches: Iterable[Rows]) -> None:
        rows_before = self._training.tally.rows
        self._training.train(batches, self._loss)
        self._model.age += self._training.tally.rows - rows_before
