"""The noise that keeps each node within `privacy.epsilon`, by Opacus's Rényi accountant."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from opacus.accountants import RDPAccountant
from opacus.accountants.utils import get_noise_multiplier

from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.learning.local import steps_per_round
from gradwire_core.privacy.dpsgd import sample_rate

# The bound then still holds, and is only less tight.
warnings.filterwarnings("ignore", "Optimal order is the", module="opacus")


class Charge(NamedTuple):
    """Steps of one kind, in the order of an entry in Opacus's history."""

    noise_multiplier: float
    sample_rate: float
    steps: int


def charges_per_round(
    experiment: Experiment, rows: Sequence[int], rounds_in: Sequence[int]
) -> list[Charge]:
    """For each node. Those with one rate get the noise that the most often drawn of them needs."""
    privacy, train = experiment.privacy, experiment.train
    if privacy.delta * max(rows) >= 1:
        raise InputError(
            f"privacy.delta={privacy.delta:g} would allow publishing one of a node's {max(rows):,} "
            f"rows outright: set it well below {1 / max(rows):.1g}"
        )
    kinds = [
        (sample_rate(count, train.batch_size), steps_per_round(count, train)) for count in rows
    ]
    most_rounds = dict(sorted(zip(kinds, rounds_in, strict=True)))  # the last of each kind stays
    noise = {
        (rate, steps): _noise_multiplier(
            privacy.epsilon, privacy.delta, rate, steps * max(rounds, 1)
        )
        for (rate, steps), rounds in most_rounds.items()
    }
    return [Charge(noise[kind], *kind) for kind in kinds]


def epsilon_of(charges: Iterable[Charge], delta: float) -> float:
    accountant = RDPAccountant()
    accountant.history = list(charges)
    return float(accountant.get_epsilon(delta))


@cache
def _noise_multiplier(epsilon: float, delta: float, rate: float, steps: int) -> float:
    try:
        return float(
            get_noise_multiplier(
                target_epsilon=epsilon,
                target_delta=delta,
                sample_rate=rate,
                steps=steps,
                epsilon_tolerance=epsilon / 200,
            )
        )
    except ValueError:
        raise InputError(
            f"no noise is enough for privacy.epsilon={epsilon:g} at privacy.delta={delta:g}"
        ) from None
