"""The `[storage]` settings."""

from __future__ import annotations

import os
from pathlib import Path

from pydantic import Field, PositiveInt

from navmcp_edge.core.profile import Section
from navmcp_edge.core.settings.paths import FilePath


def _default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "navmcp-edge"


class StorageSettings(Section):
    state_dir: FilePath = Field(default_factory=_default_state_dir)
    budget_mb: PositiveInt = 4000
    """For the ledger and its pictures. It is enforced as each mission begins."""
