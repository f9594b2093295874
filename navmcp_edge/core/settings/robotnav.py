"""The `[robotnav]` settings. The paper gives ranges for the token allocation, but no exact prompt and no scale."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from navmcp_edge.core.profile import Section
from navmcp_edge.core.settings.paths import FilePath

MAX_HISTORY = 64
MAX_BUDGET = 4096
MAX_IMAGE_TOKENS = 256
"""This and the budget are the most that the published model was trained with."""
MAX_PREAMBLE_CHARS = 1000

Scale = Annotated[float, Field(gt=0, le=20)]


class RobotNavSettings(Section):
    bundle: FilePath | None = None
    """What `navmcp export robotnav` wrote. None is the model store's."""
    preamble: str = Field("You steer a four-legged robot indoors, by its front camera.", max_length=MAX_PREAMBLE_CHARS)
    preamble_turn: Literal["system", "user"] = "system"
    sampling: Literal["latest", "random"] = "latest"
    history: int = Field(16, ge=1, le=MAX_HISTORY)
    """Frames in one prompt, the newest among them."""
    budget: int = Field(2048, ge=1, le=MAX_BUDGET)
    """Picture tokens shared among those frames."""
    gamma: float = Field(2.0, ge=0, le=10)
    """The newest frame weighs exp(gamma) times the oldest."""
    b_min: int = Field(4, ge=1, le=MAX_IMAGE_TOKENS)
    b_max: int = Field(256, ge=1, le=MAX_IMAGE_TOKENS)
    scale: tuple[Scale, Scale, Scale] = (2.0, 2.0, 1.57)
    """What an output of 1 stands for: metres forward, metres left, radians anticlockwise."""
    stop_threshold: float = Field(0.05, ge=0, lt=1)
    """The policy has stopped when no output is further than this from zero, before scaling."""

    @model_validator(mode="after")
    def _ordered(self) -> RobotNavSettings:
        if self.b_min > self.b_max:
            raise ValueError("b_min must not be above b_max")
        if self.history * self.b_min > MAX_BUDGET:
            raise ValueError(f"history times b_min must not be above {MAX_BUDGET}")
        return self
