"""What a user can set."""

from typing import Literal

from pydantic import Field

from sosynth.plugin import GeneratorOptions


class TabganOptions(GeneratorOptions):
    variant: Literal["plain", "conditional", "dragan", "cramer"] = Field(
        "plain", description="The plain GAN, one conditioned on the activity level, DRAGAN or the Cramér GAN."
    )
    steps: int = Field(4000, ge=1, description="The most training steps. It stops sooner once it no longer improves.")
    batch_size: int = Field(128, ge=1, le=10_000, description="Records in a step.")
    units: int = Field(64, ge=1, le=4096, description="Width of each hidden layer.")
    learning_rate: float = Field(1e-3, gt=0, le=1, description="Adam's, for both networks.")
