"""How the map has moved, after a loop closure or on recognising a site."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from navmcp_edge.core.geometry import Floats, Point, Pose

FIXED = -1.0
"""In place of an odometer reading: it belongs to a saved site, and never moves."""


@dataclass(frozen=True)
class MapShift:
    """Each node of the pose graph, with the odometer's reading there. What was seen from it moves with it."""

    walked_m: tuple[float, ...]
    before: tuple[Pose, ...]
    after: tuple[Pose, ...]
    epoch: str
    """Names the frame afterwards."""

    def at(self, walked_m: float) -> Pose:
        """The rigid motion of what was seen at this reading of the odometer."""
        return Pose() if walked_m == FIXED else self._motion(max(bisect_right(self.walked_m, walked_m) - 1, 0))

    def near(self, point: Point) -> Pose:
        """The rigid motion of the nearest node, for a point that has no odometer reading."""
        return self._motion(int(np.linalg.norm(self._spots - point, axis=1).argmin()))

    def pose(self, pose: Pose) -> Pose:
        return self.near(pose.xy).compose(pose)

    def point(self, point: Point) -> Point:
        return self.near(point).place(point)

    def _motion(self, index: int) -> Pose:
        return self.after[index].compose(self.before[index].inverse())

    @cached_property
    def _spots(self) -> Floats:
        return np.array([pose.xy for pose in self.before])
