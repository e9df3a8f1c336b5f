"""What goes wrong in a run, and how it carries on."""

from typing import Literal

from pydantic import Field

from gradwire_core.schema.base import Settings


class DropoutSettings(Settings):
    rate: float = Field(0.25, ge=0, lt=1, description="floor(rate x nodes) are out each round.")
    mode: Literal["skip"] = Field("skip", description="A node that is out sits the round out.")
