"""How long a walk takes."""

from __future__ import annotations

import math

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.profile import RobotProfile


def travel_s(profile: RobotProfile, start: Pose, end: Pose, walk_m: float) -> float:
    """Roughly how long it takes to walk `walk_m` from one pose and settle on the other."""
    heading = start.heading_to(end.xy) if start.distance_to(end.xy) > 0.3 else start.yaw
    turn_rad = abs(wrap(heading - start.yaw)) + abs(wrap(end.yaw - heading))
    return (
        walk_m / (0.75 * profile.max_speed_mps) + turn_rad / (0.7 * profile.max_turn_radps)
        if math.isfinite(walk_m)
        else math.inf
    )
