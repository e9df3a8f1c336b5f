"""The network, and where it is cut."""

from typing import Annotated, Literal

from pydantic import Field

from gradwire_core import catalog
from gradwire_core.schema.base import OneOf, Settings


class ModelSettings(Settings):
    name: Annotated[str, OneOf(catalog.MODELS)] = Field("nids-cnn", description="The network.")
    cut: str | None = Field(
        None,
        description="The last layer on a split node. If null, its paper's, or the first.",
    )
    kernels: Literal["tuned", "plain"] = Field(
        "tuned", description="`plain` runs the ordinary torch modules on the CPU too."
    )

    @property
    def cut_layer(self) -> str | None:
        return self.cut or catalog.DEFAULT_CUTS.get(self.name)
