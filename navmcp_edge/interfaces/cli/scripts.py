"""Commands that print a script for another project's environment."""

from __future__ import annotations

from importlib.resources import files


def habitat_shim() -> None:
    """Print the script that serves habitat-sim, to be run in Habitat's own environment."""
    print((files("navmcp_edge.sim.habitat") / "shim.py").read_text("utf-8"), end="")


def streamvln_adapter() -> None:
    """Print the script that serves StreamVLN as an executor, to be run in StreamVLN's own environment."""
    print((files("navmcp_edge.models") / "streamvln_adapter.py").read_text("utf-8"), end="")
