"""The `[recording]` settings."""

from __future__ import annotations

from typing import Any

from pydantic import PositiveInt, model_validator

from navmcp_edge.core.profile import Section
from navmcp_edge.core.settings.paths import FilePath


class RecordingSettings(Section):
    enabled: bool = False
    path: FilePath | None = None
    """A new file if it ends in `.mcap`, and otherwise a folder. By default `recordings` in the state folder."""
    budget_mb: PositiveInt = 1000
    """For one file. One that a power cut ends has no index, and viewers open only 1 GiB of such a file."""
    folder_budget_mb: PositiveInt = 8000
    """For all those that navmcp named in a folder. The oldest make room as a new one begins."""

    @model_validator(mode="before")
    @classmethod
    def _a_path_means_recording(cls, given: Any) -> Any:
        return {"enabled": True} | given if isinstance(given, dict) and given.get("path") is not None else given
