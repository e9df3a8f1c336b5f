"""How nodes train, agree and are scored."""

from typing import Annotated, Literal

from pydantic import Field

from gradwire_core import catalog
from gradwire_core.schema.base import OneOf, Settings


class TrainSettings(Settings):
    batch_size: int = Field(256, ge=1, le=65_536, description="Rows per step.")
    lr: float = Field(0.001, gt=0, description="The learning rate.")
    local_epochs: int = Field(1, ge=1, le=1000, description="Passes over a node's rows per round.")
    optimizer: Literal["adam", "sgd"] = Field("adam", description="`sgd` has no momentum.")
    l2: float = Field(0, ge=0, description="λ of a penalty λ·Σw² on the weights, biases aside.")
    class_weights: Literal["none", "sqrt", "balanced"] = Field(
        "sqrt",
        description="Weigh a row inversely to its class's size, or to the square root of that.",
    )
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
        "fedavg",
        description="How models are combined. The last five are robust, and serve peers too.",
    )
    every: int = Field(1, ge=1, description="Average every so many rounds, and in the last.")
    mu: float = Field(0.01, ge=0, description="The strength of FedProx's proximal term.")
    tolerate: int | None = Field(
        None, ge=1, description="The false updates to withstand. If null, `adversary.nodes` or 1."
    )
    clip: float | None = Field(
        None, gt=0, description="The longest update under `clip`. If null, the median length."
    )
    server_lr: float | None = Field(
        None, gt=0, description="If null, 1 for `fedavgm`, and 0.01 for `fedadam` and `fedyogi`."
    )
    momentum: float = Field(0.9, ge=0, lt=1, description="Their β, or β₁.")
    beta2: float = Field(0.99, ge=0, lt=1, description="β₂ of `fedadam` and `fedyogi`.")
    tau: float = Field(0.001, ge=1e-12, description="Their τ. The smaller, the more they adapt.")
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
