"""Nodes that misbehave, and what protects a node's rows."""

from typing import Literal

from pydantic import Field

from gradwire_core.schema.base import Settings


class AdversarySettings(Settings):
    nodes: int = Field(0, ge=0, description="How many nodes misbehave. The seed says which.")
    attack: Literal["sign-flip", "scale", "noise", "label-flip", "benign-labels"] = Field(
        "sign-flip",
        description="The first three falsify what a node shares, the others its labels.",
    )
    scale: float = Field(5, gt=0, le=1e6, description="A false update's size, in true updates.")

    @property
    def falsifies_updates(self) -> bool:
        return self.attack in ("sign-flip", "scale", "noise")


class PrivacySettings(Settings):
    epsilon: float | None = Field(
        None,
        ge=0.2,
        le=1000,
        description="Train by DP-SGD, with noise for this ε over the whole run.",
    )
    delta: float = Field(1e-5, ge=1e-15, lt=1, description="The δ of that guarantee.")
    clip: float = Field(1, gt=0, description="The most that one row's gradient may measure.")
    activation_noise: float = Field(
        0, ge=0, le=1000, description="Noise on activations, in their own standard deviations."
    )
    disclosure: bool = Field(
        False, description="Measure what the activations give away of the rows."
    )
