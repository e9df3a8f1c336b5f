"""Six frameworks from their parts. No other code compares a framework's name."""

from dataclasses import dataclass
from enum import Enum, auto

AGGREGATOR = "aggregator"
BACKEND = "backend"
COORDINATOR = "coordinator"
SERVERS = (AGGREGATOR, BACKEND)


def node_name(index: int) -> str:
    return f"node-{index}"


def node_index(name: str) -> int:
    return int(name.removeprefix("node-"))


class Training(Enum):
    """What a node trains."""

    WHOLE = auto()
    FRONT_IN_TURN = auto()
    FRONT_IN_PARALLEL = auto()


class Agreement(Enum):
    """How nodes bring their models together."""

    NONE = auto()
    SERVER = auto()
    GOSSIP = auto()  # merge with one random neighbour at a time
    MIXING = auto()  # average with every live neighbour


@dataclass(frozen=True)
class Framework:
    training: Training
    agreement: Agreement
    pooled: bool = False  # one node holds every row and is never out
    resets_optimizer: bool = False  # the default of `train.reset_optimizer`

    @property
    def is_split(self) -> bool:
        return self.training is not Training.WHOLE

    @property
    def has_graph(self) -> bool:
        return self.agreement in (Agreement.GOSSIP, Agreement.MIXING)

    @property
    def servers(self) -> list[str]:
        needed = {AGGREGATOR: self.agreement is Agreement.SERVER, BACKEND: self.is_split}
        return [name for name, is_needed in needed.items() if is_needed]

    @property
    def vital_server(self) -> str | None:
        """The one without which nothing is learnt. Split nodes can train without averaging."""
        return self.servers[-1] if self.servers else None


FRAMEWORKS = {
    "centralized": Framework(Training.WHOLE, Agreement.NONE, pooled=True),
    "federated": Framework(Training.WHOLE, Agreement.SERVER, resets_optimizer=True),
    "split": Framework(Training.FRONT_IN_TURN, Agreement.NONE),
    "splitfed": Framework(Training.FRONT_IN_PARALLEL, Agreement.SERVER),
    "gossip": Framework(Training.WHOLE, Agreement.GOSSIP),
    "decentralized-splitfed": Framework(Training.FRONT_IN_PARALLEL, Agreement.MIXING),
}
