"""The `[models]` settings."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt, ValidationInfo, field_validator

from navmcp_edge.core.profile import Section
from navmcp_edge.core.settings.paths import FilePath

EngineName = Literal["tensorrt", "onnxruntime-gpu", "cpu"]


class ModelSettings(Section):
    detector: FilePath | None = None
    summarizer: FilePath | None = None
    classifier: FilePath | None = None
    projector: FilePath | None = None
    """With it, `summarizer` is a GGUF file rather than a bundle."""
    engine: EngineName = "cpu"
    """The first choice for ONNX graphs. Each one after it in `EngineName` is a step down."""
    threads: PositiveInt = Field(default_factory=lambda: min(os.cpu_count() or 1, 4))

    @field_validator("projector")
    @classmethod
    def _has_its_model(cls, projector: Path | None, info: ValidationInfo) -> Path | None:
        if projector and not info.data.get("summarizer"):
            raise ValueError("it needs models.summarizer, the GGUF file that it belongs to")
        return projector
