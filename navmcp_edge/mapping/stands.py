"""The places on a map where the robot can stand and turn."""

from __future__ import annotations

import math

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask, Point, Pose
from navmcp_edge.core.grid import Grid
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.mapping.layout import Layout
from navmcp_edge.mapping.roadmap import Roadmap

_TURN_MARGIN_M = 0.1
_SQUEEZE_M = 0.12
"""A stand may lack this much of the room to turn, at a cost, since a small room can have no better one."""


class Stands:
    """Reachable places with room to turn, two cells apart. The first is where the robot is."""

    def __init__(self, layout: Layout, fine: Grid, roadmap: Roadmap, profile: RobotProfile, pose: Pose) -> None:
        lattice = np.zeros_like(layout.free)
        row, column = (round(layout.grid.origin[axis] / layout.cell_m) % 2 for axis in (1, 0))
        lattice[row::2, column::2] = True
        points = np.vstack([pose.xy, layout.points(lattice & layout.free)])
        cells = fine.cells(points)
        turn_m = math.hypot(profile.length_m, profile.width_m) / 2 + _TURN_MARGIN_M
        clearance_m, walk_m = roadmap.clearance_m[cells], roadmap.walk_m[cells]
        walk_m[0] = 0
        kept = np.isfinite(walk_m) & (clearance_m >= turn_m - _SQUEEZE_M)
        self.pose = pose
        self.points: Floats = points[kept]
        self.walk_m: Floats = walk_m[kept]
        self.clearance_m: Floats = clearance_m[kept]
        self.cramped: Mask = self.clearance_m < turn_m
        self.here: Mask = np.flatnonzero(kept) == 0

    def facing(self, index: int, target: Floats | Point) -> Pose:
        x, y = self.points[index].tolist()
        return Pose(x, y, math.atan2(target[1] - y, target[0] - x))
