"""Walking to a point that the operator has marked."""

from __future__ import annotations

from navmcp_edge.core.geometry import Point, Pose
from navmcp_edge.core.intent import Done
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext

_NEAR_ENOUGH_M = 0.5
"""For a point that is too close to a wall or to furniture for the body's centre."""


def walk_to_point(context: BehaviourContext, point: Point) -> Behaviour[Done]:
    ending = yield from context.walk(Pose(*point), face=False)
    if ending == "no_path":
        yield from context.get_bearings()
        path = context.refresh().plan.roadmap.path_to(point, _NEAR_ENOUGH_M)
        ending = yield from context.walk(Pose(*(path[-1] if path else point)), face=False)
    if ending == "arrived" or context.now.pose.distance_to(point) <= _NEAR_ENOUGH_M:
        return Done("arrived")
    return Done("stuck", "the map shows no way there" if ending == "no_path" else "the way is blocked")
