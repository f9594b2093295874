"""`navmcp habitat-shim`."""

from __future__ import annotations

from importlib.resources import files


def habitat_shim() -> None:
    """Print the script that serves habitat-sim, to be run in Habitat's own environment."""
    print((files("navmcp_edge.sim.habitat") / "shim.py").read_text("utf-8"), end="")
