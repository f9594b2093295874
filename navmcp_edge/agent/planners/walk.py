"""The planner of a mission that only goes somewhere. It ends with a picture of where it got to."""

from __future__ import annotations

from navmcp_edge.agent.causes import OBSTRUCTION
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.tools import schemas
from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.records import ToolCall

_STEPS = 600


class WalkPlanner:
    """The place must be among the question's `named_places`."""

    name = "walk"
    uplink_bytes = 0

    def __init__(self, place: NamedPlace) -> None:
        self._place = place

    async def decide(self, evidence: Evidence) -> ToolCall:
        return schemas.as_call(self._next_step(evidence))

    def _next_step(self, evidence: Evidence) -> schemas.Arguments:
        results = {turn.call.tool: turn.result for turn in evidence.turns}
        walk, name = results.get("navigate_by_instruction"), self._place.name
        if walk is None or walk.get("stop_reason") == "budget":
            return schemas.NavigateByInstruction(instruction=f"go to the {name}", max_steps=_STEPS)
        if walk.get("stop_reason") != "arrived":
            why = walk.get("error") or walk.get(OBSTRUCTION) or walk["detail"].rpartition(": ")[2]
            return schemas.GiveAnswer(text=f"I could not get to the {name}: {why.rstrip('.')}.", unknown=True)
        if (view := results.get("execute_action", {}).get("view")) is None:
            return schemas.ExecuteAction(action="stop")
        if "review_image" not in results:
            return schemas.ReviewImage(keyframe=view)
        return schemas.GiveAnswer(text=f"I am at the {name}.", citations=[view])
