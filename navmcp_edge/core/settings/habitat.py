"""The `[habitat]` settings."""

from __future__ import annotations

from pydantic import Field

from navmcp_edge.core.profile import Section
from navmcp_edge.core.settings.paths import FilePath


class HabitatSettings(Section):
    socket: FilePath | None = None
    """Where the shim listens. Giving it makes Habitat the simulator, whatever robot is configured."""
    python: FilePath | None = None
    """Habitat's own. With it, `navmcp bench run` starts a shim for each of its processes."""
    load_s: float = Field(300.0, gt=0, le=3600)
    """How long the shim may take over a scene, whose navmesh it may have to compute."""
    reply_s: float = Field(30.0, gt=0, le=3600)
