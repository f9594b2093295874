"""Getting out of a fence's margin, where the guard allows nothing but moving away."""

from __future__ import annotations

import math

import numpy as np

from navmcp_edge.core.clearance import outline
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.motion import Situation
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.navigation.motion.steps import Move, shuffle_to

_PATIENCE_S = 0.6
_SPARE_M = 0.1


def leave_margins(situation: Situation, profile: RobotProfile) -> Move[Situation]:
    """Step straight away from a snag, or a line that was drawn too near or whose margin has grown, until there is
    room to turn. It does nothing outside the margins."""
    pose, turning_m = situation.pose, math.hypot(profile.length_m, profile.width_m) / 2
    body = outline(profile, *np.array([[pose.x], [pose.y], [pose.yaw]]))
    step = 0j
    for fence in situation.nearby.fences if situation.nearby else ():
        away = complex(*map(float, fence.offset(pose.x, pose.y)))
        if away and min(abs(away), fence.distance_m(*body).min()) < fence.margin_m:
            step += away / abs(away) * (fence.margin_m + turning_m + _SPARE_M - abs(away))
    if not step:
        return situation
    target = Pose(pose.x + step.real, pose.y + step.imag, pose.yaw)
    return (yield from shuffle_to(situation, target, _PATIENCE_S)).situation
