"""Picks out of a lidar's sweep what stands on the floor."""

from __future__ import annotations

import numpy as np

from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import LidarScan
from navmcp_edge.core.sensing import Sweep

_FLOOR_M, _FLOOR_SHARE = 0.12, 0.03
"""Noise and the gait lift floor by up to this much, and this share of its range. Anything lower is not seen."""
_TOP_M = 0.6


def scan_lidar(sweep: Sweep, profile: RobotProfile) -> LidarScan:
    x, y, z = sweep.points.T
    range_m = np.hypot(x - profile.lidar.forward_m, y)
    standing = (z > _FLOOR_M + _FLOOR_SHARE * range_m) & (z < _TOP_M) & (range_m < profile.lidar.range_m)
    legs = profile.lidar.among_legs(x, y)
    return LidarScan(sweep.t, sweep.pose, sweep.pose.to_parent(sweep.points[standing & ~legs]))
