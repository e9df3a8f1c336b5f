"""What goes wrong in a run, and how it carries on."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gradwire_core.schema.base import Settings
from gradwire_core.schema.network import NodeName
from gradwire_core.schema.units import Seconds, Timeout

Mode = Literal["kill", "hang", "disconnect"]


class DropoutSettings(Settings):
    rate: float = Field(0.25, ge=0, lt=1, description="floor(rate x nodes) are out each round.")
    mode: Literal["skip", Mode] = Field(
        "skip", description="A node that is out sits the round out, or is struck during its work."
    )


class ScriptedFault(Settings):
    who: NodeName
    round: int = Field(ge=1)
    mode: Mode = "kill"
    rounds: int | None = Field(None, ge=1)  # for how many it is away, this one included
    seconds: Seconds | None = None

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if self.rounds and self.seconds:
            raise ValueError("a fault lasts for `rounds` or for `seconds`, not both")
        return self


class LivenessSettings(Settings):
    timeout: Timeout = Field(12, description="Seconds of silence until a participant is lost.")
    deadline: Seconds | None = Field(
        None, description="Seconds after which a round closes, once it has its quorum."
    )
    quorum: int = Field(1, ge=1, description="The fewest nodes with which a round counts.")
    patience: Seconds = Field(
        120, description="Seconds to wait for a quorum or a server, before the run fails."
    )


class CheckpointSettings(Settings):
    every: int | None = Field(
        None, ge=0, description="Rounds between checkpoints. 0: none. If null, by their cost."
    )
