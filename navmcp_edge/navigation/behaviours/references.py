"""Going to something that a planner has pointed at: an object, an exit, a viewpoint or a point."""

from __future__ import annotations

import math

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.intent import Destination, Done
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext
from navmcp_edge.navigation.planning.viewpoints import view_of

_VIEW_RANGE_M = 1.6
_THERE_M = 0.6
_LEAST_GAIN_M = 0.5


def go_to(context: BehaviourContext, destination: Destination) -> Behaviour[Done]:
    context.activity = context.intent.text
    instance = next((one for one in context.refresh().instances if one.id == destination.instance), None)
    if instance and (yield from context.approach(instance)) == "arrived":
        yield from context.inspect(instance)
        return Done("arrived", instance=instance.id)
    point, before_m = destination.point, math.inf
    while (left_m := context.now.pose.distance_to(point)) < before_m - _LEAST_GAIN_M:
        before_m, plan = left_m, context.refresh().plan
        view = view_of(plan, point, _VIEW_RANGE_M) if destination.to_see else None
        # The floor there may be unseen, so the robot goes as near as the map allows, looks, and tries again.
        if not (path := plan.roadmap.path_to(view.xy if view else point, math.inf)):
            break
        yield from context.walk(Pose(*path[-1]), face=False)
        arrived = context.now.pose.distance_to(point) <= (2 * _VIEW_RANGE_M if destination.to_see else _THERE_M)
        yaw = destination.yaw if arrived and not destination.to_see else context.now.pose.heading_to(point)
        yield from context.turn(0.0 if yaw is None else wrap(yaw - context.now.pose.yaw))
        yield from context.look()
        if arrived:
            return Done("arrived")
    return Done("stuck", f"found no way nearer than {context.now.pose.distance_to(point):.1f} m")
