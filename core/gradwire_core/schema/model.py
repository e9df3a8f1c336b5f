"""The network, and where it is cut."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from gradwire_core import catalog
from gradwire_core.schema.base import OneOf, Settings

AUTO = "auto"


class ModelSettings(Settings):
    name: Annotated[str, OneOf(catalog.MODELS)] = Field("nids-cnn", description="The network.")
    cut: str | None = Field(
        None,
        description="The last layer on a split node. If null, its paper's, or the first.",
    )
    handoff: str | None = Field(
        None,
        description="An earlier layer, whose output is sent in place of the cut's. Or `auto`.",
    )
    kernels: Literal["tuned", "plain"] = Field(
        "tuned", description="`plain` runs the ordinary torch modules on the CPU too."
    )

    @field_validator("handoff")
    @classmethod
    def _none_is_null(cls, name: str | None) -> str | None:
        return {"none": None, AUTO: AUTO}.get(str(name).lower(), name)

    @property
    def cut_layer(self) -> str | None:
        return self.cut or catalog.DEFAULT_CUTS.get(self.name)
