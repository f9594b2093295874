"""Depth frames and lidar sweeps as the guard and the map take them: floor, obstacles and drops."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from navmcp_edge.core.geometry import Floats, Point, Pose

NOISE_PER_M2 = 0.005
"""One standard deviation of depth, over range squared: the data sheet's 2% at 2 m, taken as two deviations."""
TRACE_M = 0.7
"""How far from one of a scan's traces a person's legs may have been."""
HOLE_RANGE_M = 1.6
"""From the camera. Beyond this, rows of depth pixels fall too far apart on the floor to tell a hole from a crack."""


@dataclass(frozen=True, eq=False)
class Scan:
    """In the odometry frame, until it is moved. The heights of points are over the floor in front of them."""

    t: float
    pose: Pose
    origin: Floats
    """The camera's x, y and z."""
    floor: Floats
    """N x 2: seen to be floor."""
    obstacles: Floats
    """N x 3: in the body's way, between step height and the robot's height."""
    overhead: Floats
    """N x 3: above the robot. Walls, lintels and table tops."""
    drops: Floats
    """N x 2: where a ray went below floor level."""
    sight: Floats
    """N x 2, left to right: for each image column with depth, how far its rays flew with nothing in the body's way."""
    traces: tuple[Point, ...] = ()
    """Where people have lately been seen walking. One frame cannot tell: the control loop adds them."""
    specks: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """N x 3: in the body's way, but tiny and joined to nothing. They are real only if another frame shows them too."""
    holes: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """N x 2: where near floor should have given depth and gave none. They are real only if the next frames agree."""
    floor_slope: float | None = None
    """How the nearest floor seems to rise ahead, if enough of it is in view."""
    walked_m: float = 0.0
    """The odometer's reading, which the control loop adds."""

    def moved(self, by: Pose) -> Scan:
        names = ("origin", "floor", "obstacles", "overhead", "drops", "sight", "specks", "holes")
        points: dict[str, Any] = {name: by.to_parent(getattr(self, name)) for name in names}
        return replace(self, pose=by.compose(self.pose), traces=tuple(map(by.place, self.traces)), **points)


@dataclass(frozen=True, eq=False)
class LidarScan:
    """What a sweep shows standing on the floor. It says nothing of the floor itself."""

    t: float
    pose: Pose
    obstacles: Floats
    """N x 3, in the odometry frame."""
    walked_m: float = 0.0
