"""The randomised token account (Danner and Jelasity, 2018): save up sends, and spend on receipt."""

import numpy as np

from gradwire_core.schema.learning import GossipSettings


class TokenAccount:
    saved = ("balance",)

    def __init__(self, settings: GossipSettings) -> None:
        self.balance = 0
        self._a, self._c = settings.token_threshold, settings.token_capacity

    def sends_on_period(self, stream: np.random.Generator) -> int:
        if stream.random() < (self.balance - self._a + 1) / (self._c - self._a + 1):
            return 1
        self.balance += 1
        return 0

    def sends_on_receipt(self, stream: np.random.Generator) -> int:
        whole, rest = divmod(self.balance, self._a)
        sends = whole + int(stream.random() < rest / self._a)
        self.balance -= sends
        return sends
