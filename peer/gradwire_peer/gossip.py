"""A gossiping peer, on either clock."""

import math
import time
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice

from gradwire_core.frameworks import node_index
from gradwire_core.learning.gossip import GossipModel, Rumour
from gradwire_core.learning.local import Rows, Tally
from gradwire_core.learning.loss import mean_loss
from gradwire_core.learning.tokens import TokenAccount
from gradwire_core.node.role import Assignment
from gradwire_core.seeds import random_stream
from gradwire_core.tensors import Tensors
from gradwire_peer.neighbourhood import UNSCHEDULED, Neighbourhood
from gradwire_proto.control_pb2 import Round
from gradwire_proto.training_pb2 import Weights


class GossipPeer:
    def __init__(self, assignment: Assignment) -> None:
        self._seed, self._node = assignment.experiment.seed, node_index(assignment.name)
        self._settings = assignment.experiment.gossip
        self._training = assignment.local_training()
        self._model = GossipModel(self.model(), self._settings)
        self._account = TokenAccount(self._settings)
        self._neighbourhood = Neighbourhood(assignment, self._model.layout())

    def play(self, order: Round) -> Tally:
        self._training.begin_round(order.number)
        self._stream = random_stream(self._seed, "peer", self._node, order.number)
        if self._settings.clock == "rounds":
            self._play_exchanges(order)
        else:
            self._run_free(order.neighbours)
        return self._training.tally

    def model(self) -> Tensors:
        return self._training.learner.state()

    def _play_exchanges(self, order: Round) -> None:
        """Each exchange is a merge, and then an equal part of the round's batches."""
        batches = self._training.batches()
        steps, longer_parts = divmod(self._training.steps_per_round, len(order.exchanges))
        for number, exchange in enumerate(order.exchanges):
            self._send(exchange.send_before, order.number, number)
            for sender in exchange.receive:
                self._merge(*self._neighbourhood.take(order.number, number, sender))
            self._train(islice(batches, steps + (number < longer_parts)))

    def _run_free(self, neighbours: Sequence[str]) -> None:
        """Send on a timer; merge and train on receipt. A round is only a window of time."""
        settings, inbox = self._settings, self._neighbourhood.inbox
        batches = chain.from_iterable(self._training.batches() for _ in count())
        start = time.monotonic()
        end = start + settings.exchanges * settings.period
        tick = start + self._stream.random() * settings.period
        steps_owed = 0
        while (now := time.monotonic()) < end:
            if now >= tick:
                tick += settings.period
                sends = self._account.sends_on_period(self._stream) if settings.tokens else 1
                self._send_at_random(neighbours, sends)
            while inbox.wait(UNSCHEDULED, timeout=0):
                self._merge(*inbox.take(UNSCHEDULED))
                steps_owed = math.ceil(self._training.steps_per_round / settings.exchanges)
                self._send_at_random(neighbours, self._account.sends_on_receipt(self._stream))
            if steps_owed:
                self._train(islice(batches, 1))
                steps_owed -= 1
            else:
                inbox.wait(UNSCHEDULED, timeout=min(tick, end) - time.monotonic())

    def _send_at_random(self, neighbours: Sequence[str], sends: int) -> None:
        if neighbours:
            self._send([neighbours[i] for i in self._stream.integers(len(neighbours), size=sends)])

    def _send(self, receivers: Sequence[str], round_number: int = 0, exchange: int = 0) -> None:
        if receivers:
            tensors, age, seed = self._model.rumour(int(self._stream.integers(2**63)))
            header = Weights(round=round_number, exchange=exchange, age=age, sample_seed=seed)
            self._neighbourhood.push(receivers, header, tensors)

    def _merge(self, header: Weights, tensors: Tensors) -> None:
        self._model.merge(Rumour(tensors, header.age, header.sample_seed))

    def _train(self, batches: Iterable[Rows]) -> None:
        rows_before = self._training.tally.rows
        self._training.train(batches, mean_loss)
        self._model.age += self._training.tally.rows - rows_before
