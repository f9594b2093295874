"""The way the robot came, so that it can back out of a dead end however deep."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from navmcp_edge.core.geometry import Floats, Pose

RETRACE_M = 1.0
LONGEST_M = 8.0
"""Out and back over this much, heading drift moves the far end by about the spare width of a narrow doorway."""
_STEP_M = 0.2


class Trail:
    """Places where the body stood, each with the floor that was clear around it. Backing up takes them off again."""

    def __init__(self) -> None:
        self._stops: deque[tuple[Pose, Floats]] = deque(maxlen=round(LONGEST_M / _STEP_M))

    def visit(self, pose: Pose, clear: Floats) -> bool:
        """Note where the body is. True if it has backed along the trail."""
        stops = self._stops
        if len(stops) > 1 and _has_backed(pose, stops[-1][0], stops[-2][0]):
            stops.pop()
            return True
        if not stops or pose.distance_to(stops[-1][0].xy) >= _STEP_M:
            stops.append((pose, clear))
        return False

    def last_metre(self, pose: Pose) -> Floats:
        """The clear floor along the trail, back to a point a metre from `pose` in a straight line."""
        floors = []
        for stop, floor in reversed(self._stops):
            floors.append(floor)
            if pose.distance_to(stop.xy) >= RETRACE_M - _STEP_M:
                break
        return np.concatenate(floors)


def _has_backed(pose: Pose, last: Pose, before: Pose) -> bool:
    """Whether the body has reversed along its trail. Turning and walking back does not count: it can see that floor."""
    return (
        pose.distance_to(before.xy) < pose.distance_to(last.xy)
        and math.cos(before.heading_to(last.xy) - pose.yaw) > 0.5
    )
