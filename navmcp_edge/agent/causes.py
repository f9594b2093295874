"""What kept a search from finishing, for an answer of `unknown`."""

from __future__ import annotations

from navmcp_edge.agent.evidence import Evidence

OBSTRUCTION = "obstruction"
"""In a walk's result: what has kept the robot from some of the building."""


def obstruction(evidence: Evidence) -> str | None:
    walks = (turn.result for turn in reversed(evidence.turns) if "stop_reason" in turn.result)
    latest = next(walks, {})
    cause: str | None = latest.get(OBSTRUCTION) or (
        latest.get("detail") if latest.get("stop_reason") == "stuck" else None
    )
    return cause


def with_cause(evidence: Evidence, gap: str) -> str:
    cause = obstruction(evidence)
    return f"{gap}: {cause}" if cause else gap
