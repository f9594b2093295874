"""The `[bench]` and `[slurm]` settings."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from navmcp_edge.core.profile import Section
from navmcp_edge.core.settings.paths import FilePath


class BenchSettings(Section):
    protocol: Literal["ours", "paper"] = "ours"
    cache: FilePath | None = None
    """A folder of model outputs, by exact input."""


class SlurmSettings(Section):
    """For each job."""

    partition: str | None = None
    account: str | None = None
    time_min: int = Field(240, ge=3)
    """A job that reaches it goes back in the queue."""
    cpus: int = Field(2, ge=1)
    memory_mb: int = Field(6000, ge=1)
    gpus: int = Field(0, ge=0)
    setup: tuple[str, ...] = ()
    """Lines of shell that run first, such as `module load`."""
