"""The codecs on the training plane."""

from typing import Annotated

from pydantic import Field

from gradwire_core import catalog
from gradwire_core.schema.base import OneOf, Settings


class CompressionSettings(Settings):
    activations: Annotated[str, OneOf(catalog.CODECS)] = Field(
        "none", description="The codec for what a node sends to the back end."
    )
    gradients: Annotated[str, OneOf(catalog.CODECS)] = Field("none", description="For its answers.")
    weights: Annotated[str, OneOf(catalog.CODECS)] = Field(
        "none", description="For models, between any participants."
    )
    downloads: Annotated[str | None, OneOf(catalog.DENSE_CODECS)] = Field(
        None, description="For the global model. If null, as `weights`, but `int8` for `topk`."
    )
    share: float = Field(0.05, gt=0, le=1, description="The share of a tensor that `topk` sends.")

    @property
    def codecs(self) -> set[str]:
        return {self.activations, self.gradients, self.weights, self.of_downloads}

    @property
    def of_downloads(self) -> str:
        return self.downloads or ("int8" if self.weights == catalog.SPARSE else self.weights)
