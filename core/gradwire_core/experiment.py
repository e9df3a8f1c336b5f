"""The validated description of a run. It imports nothing heavy, so bad input is refused at once."""

from collections.abc import Collection
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    model_validator,
)

from gradwire_core import catalog
from gradwire_core.frameworks import FRAMEWORKS, Framework, Training, node_name

MAX_NODES = 1024
MAX_ROUNDS = 100_000


class OneOf:
    """The name of an entry in a table."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> Any:
        return handler.generate_schema(Annotated[str, AfterValidator(self._check)])

    def _check(self, name: str) -> str:
        name = name.lower()
        if name in self.names:
            return name
        hint = "".join(f" (did you mean {n}?)" for n in get_close_matches(name, self.names, n=1))
        raise ValueError(f"must be one of {', '.join(self.names)}{hint}")


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )


class DataSettings(Settings):
    path: Path | None = Field(None, description="A file, folder or glob. If null, synthetic flows.")
    rows: int = Field(12_000, ge=10, le=20_000_000, description="How many synthetic flows to make.")
    label: str | None = Field(None, description="The column to predict. If null, it is recognised.")
    task: Literal["multiclass", "binary"] = Field(
        "multiclass", description="`binary` tells the benign class from all the others."
    )
    benign: str | None = Field(
        None, description="The class that is no attack. If null, it is recognised."
    )
    keep: tuple[str, ...] = Field((), description="Columns to use although they would be dropped.")
    drop: tuple[str, ...] = Field((), description="Further columns to leave out.")
    sample: float = Field(1, gt=0, le=1, description="The stratified share of the rows to use.")
    duplicates: Literal["drop", "keep"] = Field(
        "drop", description="Whether rows equal in features and label are reduced to one."
    )
    incomplete: Literal["fill", "drop"] = Field(
        "fill", description="What becomes of rows with an empty or infinite number."
    )
    test: float = Field(0.2, gt=0, lt=1, description="The share of the rows kept for the test.")
    validation: float = Field(
        0.1, gt=0, lt=1, description="The share of the other rows kept for validation."
    )
    scaler: Literal["log", "minmax", "zscore"] = Field(
        "log", description="`log` is a signed logarithm and then a z-score, for heavy tails."
    )
    oversample: bool = Field(False, description="Repeat training rows until the classes are equal.")
    partition: Annotated[str, OneOf(catalog.PARTITIONS)] = Field(
        "iid", description="How the training rows are dealt to the nodes."
    )
    alpha: float = Field(0.3, gt=0, description="The concentration of the `dirichlet` partition.")


class ModelSettings(Settings):
    name: Annotated[str, OneOf(catalog.MODELS)] = Field("nids-cnn", description="The network.")
    cut: str | None = Field(
        None, description="The last layer on a node, in split frameworks. If null, its paper's."
    )
    kernels: Literal["tuned", "plain"] = Field(
        "tuned", description="`plain` runs the ordinary torch modules on the CPU too."
    )

    @property
    def cut_layer(self) -> str:
        return self.cut or catalog.DEFAULT_CUTS[self.name]


class TrainSettings(Settings):
    batch_size: int = Field(256, ge=1, le=65_536, description="Rows per step.")
    lr: float = Field(0.001, gt=0, description="The learning rate.")
    local_epochs: int = Field(1, ge=1, le=1000, description="Passes over a node's rows per round.")
    optimizer: Literal["adam", "sgd"] = Field("adam", description="`sgd` has no momentum.")
    l2: float = Field(0, ge=0, description="λ of a penalty λ·Σw² on the weights, biases aside.")
    reset_optimizer: bool | None = Field(
        None, description="Start Adam afresh with each global model. If null, only in `federated`."
    )
    patience: int | None = Field(
        None,
        ge=1,
        description="Stop after this many rounds with no lower validation loss, and keep the best.",
    )


class AggregationSettings(Settings):
    algorithm: Annotated[str, OneOf(catalog.ALGORITHMS)] = Field(
        "fedavg", description="How the aggregation server and its clients agree."
    )
    every: int = Field(1, ge=1, description="Average every so many rounds, and in the last.")
    mu: float = Field(0.01, ge=0, description="The strength of FedProx's proximal term.")
    backend: Literal["shared", "per-node"] = Field(
        "shared", description="`per-node` back ends are averaged whenever the front ends are."
    )
    mixing: Literal["simultaneous", "sequential"] = Field(
        "simultaneous", description="How neighbours average in `decentralized-splitfed`."
    )


class TopologySettings(Settings):
    kind: Annotated[str, OneOf(catalog.TOPOLOGIES)] = Field(
        "ring", description="The peers' graph. `dynamic` is `random`, redrawn every round."
    )
    degree: int | None = Field(
        None,
        ge=1,
        description="Neighbours in `random`, `dynamic` and `small-world`. If null, up to 4.",
    )
    rewire: float = Field(0.2, ge=0, le=1, description="The share of `small-world` edges moved.")
    edges: tuple[tuple[int, int], ...] = Field(
        (), description="For `edges`: pairs of node numbers, such as `[[0, 1], [1, 2]]`."
    )


class GossipSettings(Settings):
    clock: Literal["rounds", "free"] = Field(
        "rounds", description="`free` sends on each node's own timer, and does not repeat exactly."
    )
    exchanges: int = Field(3, ge=1, le=1000, description="Exchanges, or timer periods, per round.")
    period: float = Field(0.25, ge=0.001, description="Seconds between sends on the `free` clock.")
    merge: Literal["age", "fixed", "replace"] = Field(
        "age", description="How a received model is weighed against the node's own."
    )
    alpha: float = Field(0.5, gt=0, le=1, description="The received model's weight under `fixed`.")
    share: float = Field(1, gt=0, le=1, description="The random share of coordinates that is sent.")
    tokens: bool = Field(False, description="Let a token account decide when to send.")
    token_threshold: int = Field(10, ge=1, description="The token account's A.")
    token_capacity: int = Field(20, ge=1, description="The token account's C.")


class DropoutSettings(Settings):
    rate: float = Field(0.25, ge=0, lt=1, description="floor(rate x nodes) are out each round.")
    mode: Literal["skip"] = Field("skip", description="A node that is out sits the round out.")


class EvaluationSettings(Settings):
    every: int = Field(
        1, ge=0, description="Validate every so many rounds. 0: only the final test."
    )
    models: int = Field(
        8, ge=1, description="Where each node has its own model, how many are validated per round."
    )
    target: float = Field(
        0.95, gt=0, le=1, description="The validation accuracy that `rounds_to_target` counts to."
    )


Device = Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")]


class DeviceSettings(Settings):
    nodes: Device = Field("cpu", description="`cpu`, `cuda` or `cuda:N`. `device: cuda` sets both.")
    backend: Device = Field("cpu", description="The same, for the back end.")


class ThreadSettings(Settings):
    nodes: int = Field(1, ge=1, le=256, description="Computing threads in each node.")
    backend: int = Field(1, ge=1, le=256, description="Computing threads in the back end.")
    evaluation: int = Field(1, ge=1, le=256, description="Threads that score the models.")


Cores = Annotated[float, Field(ge=0.01)]
Memory = Annotated[ByteSize, Field(ge=256 << 20)]  # torch does not load in less


class LimitSettings(Settings):
    cpus: Cores | tuple[Cores, ...] | None = Field(
        None, description="In containers, each node's share of cores, or a list with one per node."
    )
    memory: Memory | tuple[Memory, ...] | None = Field(
        None, description="Likewise its memory, such as `512MiB`."
    )

    def of_node(self, node: int) -> tuple[float | None, int | None]:
        """Cores and bytes."""
        cpus, memory = self.cpus, self.memory
        return (
            cpus[node] if isinstance(cpus, tuple) else cpus,
            memory[node] if isinstance(memory, tuple) else memory,
        )


class Experiment(Settings):
    framework: Annotated[str, OneOf(FRAMEWORKS)] = Field(
        "federated", description="How the nodes train and agree."
    )
    nodes: int = Field(8, ge=1, le=MAX_NODES, description="How many nodes share the rows.")
    rounds: int = Field(10, ge=1, le=MAX_ROUNDS, description="How many rounds to train.")
    seed: int = Field(0, ge=0, description="Decides every random choice.")
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    aggregation: AggregationSettings = AggregationSettings()
    topology: TopologySettings = TopologySettings()
    gossip: GossipSettings = GossipSettings()
    dropout: DropoutSettings = DropoutSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    device: DeviceSettings = DeviceSettings()
    threads: ThreadSettings = ThreadSettings()
    limits: LimitSettings = LimitSettings()

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.train.patience and not self.evaluation.every:
            raise ValueError(
                "train.patience needs validation: set evaluation.every to 1 or more, "
                "or train.patience to null"
            )
        if self.gossip.token_capacity < self.gossip.token_threshold:
            raise ValueError("gossip.token_capacity must be at least gossip.token_threshold")
        if self.topology.edges and self.topology.kind != "edges":
            raise ValueError(f"topology.edges needs topology.kind=edges, not {self.topology.kind}")
        for name, limit in self.limits:
            if isinstance(limit, tuple) and len(limit) != self.nodes:
                raise ValueError(f"limits.{name} lists {len(limit)} values for {self.nodes} nodes")
        return self

    @property
    def parts(self) -> Framework:
        return FRAMEWORKS[self.framework]

    @property
    def node_count(self) -> int:
        return 1 if self.parts.pooled else self.nodes

    @property
    def nodes_out(self) -> int:
        # In decimal, because 0.29 * 100 is 28.999... in binary.
        return int(Decimal(str(self.dropout.rate)) * self.node_count)

    @property
    def participants(self) -> list[str]:
        return [*self.parts.servers, *map(node_name, range(self.node_count))]

    @property
    def resets_optimizer(self) -> bool:
        chosen = self.train.reset_optimizer
        return self.parts.resets_optimizer if chosen is None else chosen

    @property
    def has_backend_per_node(self) -> bool:
        in_parallel = self.parts.training is Training.FRONT_IN_PARALLEL
        return in_parallel and self.aggregation.backend == "per-node"

    def resolved(self) -> dict[str, Any]:
        """Every setting as plain values, with the choices left to gradwire filled in."""
        settings = self.model_dump(mode="json")
        settings["model"]["cut"] = self.model.cut_layer
        settings["train"]["reset_optimizer"] = self.resets_optimizer
        return settings
