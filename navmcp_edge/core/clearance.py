"""How much room the guard finds around the body. Executors are shown it, so that they ask for what it will allow."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from navmcp_edge.core.geometry import Floats, Ints, Mask, Point, Pose
from navmcp_edge.core.marks import Fence, within_fences
from navmcp_edge.core.profile import RobotProfile

MARGIN_M = 0.07
"""Kept from the centre of any cell that is not clear: half its diagonal, and as much again for drift and noise."""
_OUTLINE_STEP_M = 0.05
"""Less than the margin, so that nothing slips between two points of the outline."""


@dataclass(frozen=True, eq=False)
class Clearance:
    """A few metres around the robot, indexed like a `Grid`. A cell in neither mask has not been seen lately."""

    origin: Point
    cell_m: float
    clear: Mask
    blocked: Mask
    vouched: Mask
    """The blind ring where the robot was armed, in which a cell is clear once rays have passed over it."""
    clearance_m: Floats
    """To spare beyond the margin at each cell's centre. Negative where no part of the body should be."""
    fences: tuple[Fence, ...] = ()
    """Only `clearance_at` counts them. The guard tests them apart: easing off a wall cannot excuse nearing one."""
    drop_m: Floats | None = None
    """From each cell's centre to that of the nearest drop, if one has been seen."""
    frame: Pose | None = None
    """Where the cells' own frame, odometry, is in that of the positions given and taken. None if it is the same."""

    def seen_from(self, frame: Pose) -> Clearance:
        return replace(self, frame=frame, fences=tuple(fence.moved(frame) for fence in self.fences))

    def clearance_at(self, x: Floats, y: Floats) -> Floats:
        return within_fences(self.sample(self.clearance_m, x, y), self.fences, x, y)

    def sample(self, layer: Floats, x: Floats, y: Floats) -> Floats:
        if self.frame:
            cos, sin, x, y = math.cos(self.frame.yaw), math.sin(self.frame.yaw), x - self.frame.x, y - self.frame.y
            x, y = cos * x + sin * y, cos * y - sin * x
        index = [(y - self.origin[1]) / self.cell_m - 0.5, (x - self.origin[0]) / self.cell_m - 0.5]
        values: Floats = ndimage.map_coordinates(layer, index, order=1, cval=-1.0)
        return values

    def centres(self, cells: Mask) -> Floats:
        """N x 2: the middle of each marked cell."""
        centres: Floats = (np.argwhere(cells)[:, ::-1] + 0.5) * self.cell_m + self.origin
        return self.frame.to_parent(centres) if self.frame else centres

    def cells(self, points: Floats | Point) -> tuple[Ints, Ints]:
        """Row and column of each x, y point, clipped to the edge."""
        own = self.frame.to_local(np.asarray(points)) if self.frame else np.asarray(points)
        index = np.floor((own - self.origin) / self.cell_m).astype(np.intp)
        index = np.clip(index, 0, len(self.clear) - 1)
        return index[..., 1], index[..., 0]


def steepest_slope(profile: RobotProfile) -> float:
    """The downward slope of the camera's lowest rays. Bounded, so that an odd mount still gives a finite blind ring."""
    camera = profile.camera
    return math.tan(math.radians(min(max(camera.depth_fov_deg[1] / 2 + camera.tilt_down_deg, 15), 85)))


def blind_m(profile: RobotProfile) -> float:
    """From the body's centre to the nearest floor in view."""
    return profile.camera.forward_m + profile.camera.height_m / steepest_slope(profile)


def outline(profile: RobotProfile, x: Floats, y: Floats, yaw: Floats) -> tuple[Floats, Floats]:
    """The x and y of points around the footprint at each pose, along a new last axis."""
    points = (x + 1j * y)[..., None] + np.exp(1j * yaw)[..., None] * _rim(profile.length_m, profile.width_m)
    return points.real, points.imag


@cache
def _rim(length_m: float, width_m: float) -> NDArray[np.complex128]:
    corners = [complex(x * length_m, y * width_m) / 2 for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))]
    sides = zip(corners, corners[1:] + corners[:1], strict=True)
    return np.concatenate(
        [np.linspace(a, b, math.ceil(abs(b - a) / _OUTLINE_STEP_M), endpoint=False) for a, b in sides]
    )
