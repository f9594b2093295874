"""What the lidar shows to have come onto clear floor, beside or behind the body, where the camera does not look."""

from __future__ import annotations

import math
from collections import deque

import numpy as np
from scipy.spatial import KDTree

from navmcp_edge.core.clearance import Clearance
from navmcp_edge.core.geometry import Floats, Mask, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import LidarScan

REACH_M = 1.6
SWEEPS_TO_FORGET = 8
"""In a row, which should have shown it. A sweep is so sparse that it often misses a leg."""
UNSEEN_S = 5.0
"""What no sweep could show again, in the body's shadow or with the lidar lost, is kept this long."""
_WELL_CLEAR_M = 0.05
"""Of room. Noise and drift do not bring a known wall this far onto clear floor."""
_SAME_M = 0.15
_SWEEPS_AGO, _LEAST_POINTS = 5, 3
"""Something has arrived, or is moving, if this many points are where nothing was so long ago."""
_SHADOW_RAD = math.radians(130)
"""Further round than this, the body hides the view or the beams meet only floor."""


class Flanks:
    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self.points: Floats = np.empty((0, 2))
        self._seen_t: Floats = np.empty(0)
        self._misses = np.empty(0, int)
        self._last: Floats = self.points
        self._earlier: deque[Floats] = deque(maxlen=_SWEEPS_AGO)

    def see(self, scan: LidarScan, by_camera: Clearance) -> bool:
        """Whether something has turned up where nothing was."""
        points = scan.obstacles[scan.obstacles[:, 2] <= self._profile.height_m, :2]
        points = points[np.linalg.norm(points - scan.pose.xy, axis=1) < REACH_M]
        points = points[~self._before_camera(scan.pose, points)]
        points = points[by_camera.clearance_at(*points.T) > _WELL_CLEAR_M]
        # A stray return is not there again in the next sweep.
        found, self._last = points[_near(points, np.concatenate([self._last, self.points]))], points
        self._earlier.append(self.points)
        arrived = np.count_nonzero(~_near(found, self._earlier[0])) >= _LEAST_POINTS
        self._misses += self._before_lidar(scan.pose, self.points)
        self._keep((self._misses < SWEEPS_TO_FORGET) & ~_near(self.points, found, by_camera.cell_m / 2))
        self.points = np.concatenate([self.points, found])
        self._seen_t = np.append(self._seen_t, np.full(len(found), scan.t))
        self._misses = np.append(self._misses, np.zeros(len(found), int))
        return bool(arrived)

    def expire(self, now: float) -> None:
        self._keep(now - self._seen_t < UNSEEN_S)

    def _keep(self, kept: Mask) -> None:
        self.points, self._seen_t, self._misses = self.points[kept], self._seen_t[kept], self._misses[kept]

    def _before_camera(self, pose: Pose, points: Floats) -> Mask:
        camera, (x, y) = self._profile.camera, pose.to_local(points).T
        within = np.abs(np.arctan2(y - camera.left_m, x - camera.forward_m)) < 0.4 * math.radians(
            camera.depth_fov_deg[0]
        )
        return np.asarray(within)

    def _before_lidar(self, pose: Pose, points: Floats) -> Mask:
        lidar, (x, y) = self._profile.lidar, pose.to_local(points).T
        return np.asarray(~lidar.among_legs(x, y) & (np.abs(np.arctan2(y, x - lidar.forward_m)) < _SHADOW_RAD))


def _near(points: Floats, others: Floats, within_m: float = _SAME_M) -> Mask:
    if not len(points) or not len(others):
        return np.zeros(len(points), np.bool_)
    return np.asarray(KDTree(others).query(points)[0] < within_m)
