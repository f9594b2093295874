"""Where the body can stand: its oriented footprint, on the floor under its feet, against the scene's own triangles."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask, Point, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.collision import Collision
from navmcp_edge.sim.scene import Scene
from navmcp_edge.sim.triangles import bounding_boxes, heights_at, interpolators, outlines, overlapping, winding

CELL_M = 0.5
LOOKOUT_M = 0.25
"""Clearance is measured no further than this."""
TEAR_M = 0.1
"""A gap in the floor up to this wide is stepped across: scans are torn, and meshes seldom join exactly."""
MAX_SLOPE = math.tan(math.radians(7))
"""The body leans with the floor no further. Its legs take up the rest, as far as the step height."""
STANCE = (0.6, 0.8)
"""The shares of the footprint's length and width in which the feet come down."""
START_BAND_M = 0.25
"""A body is put down on the highest floor within this of height 0."""
ROOM_SIZE_M = (2.5, 2.5, 2.0)
"""A closed surface larger than this every way is a room, whichever way its triangles face."""

_ACROSS_TEAR = TEAR_M * np.array([(math.cos(turn), math.sin(turn)) for turn in np.arange(8) * math.pi / 4])
_TOUCHING_M = 0.01


class Plane(NamedTuple):
    """The floor under a body: height = slope_x * x + slope_y * y + offset_m."""

    slope_x: float = 0.0
    slope_y: float = 0.0
    offset_m: float = 0.0

    def height_m(self, point: Point) -> float:
        return self.slope_x * point[0] + self.slope_y * point[1] + self.offset_m

    def heights_m(self, points: Floats) -> Floats:
        return self.slope_x * points[..., 0] + self.slope_y * points[..., 1] + self.offset_m


@dataclass(frozen=True, slots=True)
class Footing:
    pose: Pose
    floor: Plane
    gap_m: float
    """How far any point of the body can surely move before it touches something."""
    collision: Collision | None = None


class Ground:
    """The floor and what stands on it, as seen by a body of one size."""

    def __init__(self, scene: Scene, profile: RobotProfile) -> None:
        self._scene = scene
        self._step_m, self._height_m = profile.step_height_m, profile.height_m
        self._half = np.array([profile.length_m, profile.width_m]) / 2
        self.radius_m = float(np.hypot(*self._half))
        self._rim = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]) * self._half
        self._feet = np.array([(x, y) for x in np.linspace(-1, 1, 5) for y in (-1, 0, 1)]) * self._half * STANCE
        triangles = scene.triangles
        cells = _Cells(triangles, bounding_boxes(triangles), self.radius_m, self._height_m)
        self._cell = lru_cache(maxsize=256)(cells.cut)

    def place(self, pose: Pose, lookout_m: float = LOOKOUT_M) -> Footing:
        """Put the body down from above, with no earlier step to go by."""
        feet = self._feet @ _turn(pose).T + pose.xy
        floor = self._near(pose, 0.0, lookout_m)[1]
        heights = _highest(heights_at(floor, feet), START_BAND_M)
        found = np.sort(heights[np.isfinite(heights)])
        return self.stand(pose, Plane(offset_m=float(found[len(found) // 2]) if len(found) else 0.0), lookout_m)

    def stand(self, pose: Pose, before: Plane, lookout_m: float = LOOKOUT_M) -> Footing:
        """Step to `pose` from the floor `before`."""
        triangles, floor = self._near(pose, before.height_m(pose.xy), lookout_m)
        fitted = self._fit(pose, floor, before)
        # Feet need not come down on a bump or in a dip, so the body may also stay level, or carry on as it was.
        for plane in dict.fromkeys([fitted, Plane(offset_m=fitted.height_m(pose.xy)), before]):
            gap_m, collision = self._clearance(pose, plane, triangles, lookout_m)
            if (collision := collision or self._fall(pose, plane, floor)) is None:
                break
        return Footing(pose, plane, gap_m, collision)

    def margins_m(self, pose: Pose) -> tuple[float, float]:
        """Of a body put down there: its gap to the nearest obstacle, and a figure that is 0 if it cannot stand."""
        footing = self.place(pose)
        return footing.gap_m, 0.0 if footing.collision else LOOKOUT_M

    def encloses(self, point: Point, floor_m: float = 0.0) -> bool:
        """Whether `point` is inside something so large that the footprint crosses none of its sides."""
        centre = np.array([*point, floor_m + (self._step_m + self._height_m) / 2])
        for part in self._scene.parts:
            low, high = part.vertices.min(axis=0), part.vertices.max(axis=0)
            if np.any(centre[:2] < low[:2]) or np.any(centre[:2] > high[:2]):
                continue
            triangles = part.triangles
            over = overlapping(bounding_boxes(triangles), (*point, -np.inf), (*point, np.inf))
            heights = heights_at(interpolators(triangles[over]), np.array([point])) - floor_m
            headroom_m = heights[heights > self._step_m].min(initial=np.inf)
            if headroom_m < self._height_m:
                return True
            is_room = np.all(high - low > ROOM_SIZE_M) and headroom_m > ROOM_SIZE_M[2]
            if not is_room and winding(triangles - centre) > 0.55:
                return True
        return False

    def _near(self, pose: Pose, floor_m: float, lookout_m: float) -> tuple[Floats, Floats]:
        """The triangles that might touch the body, and the interpolators of those that might carry it."""
        triangles, boxes, interpolating = self._cell(*(math.floor(each / CELL_M) for each in (*pose.xy, floor_m)))
        x, y = np.abs(_turn(pose)) @ self._half + max(lookout_m, TEAR_M)
        near = overlapping(
            boxes,
            (pose.x - x, pose.y - y, floor_m - START_BAND_M),
            (pose.x + x, pose.y + y, floor_m + self._height_m + START_BAND_M),
        )
        return triangles[near], interpolating[near & (boxes[2] <= floor_m + START_BAND_M)]

    def _fit(self, pose: Pose, floor: Floats, before: Plane) -> Plane:
        """The plane through the feet. One with no floor within a step stays as high as it was."""
        offsets = self._feet @ _turn(pose).T
        feet = offsets + pose.xy
        was_m = before.heights_m(feet)
        rise_m = _highest(heights_at(floor, feet) - was_m, self._step_m)
        heights = was_m + np.where(np.isfinite(rise_m), rise_m, 0.0)
        # The feet are symmetrical about both of the body's axes, so least squares takes each axis alone.
        slope = _turn(pose) @ (heights @ self._feet / (self._feet**2).sum(axis=0))
        slope *= MAX_SLOPE / max(math.hypot(*slope), MAX_SLOPE)
        return Plane(*np.round([*slope, heights.mean() - slope @ pose.xy], 9).tolist())

    def _clearance(self, pose: Pose, plane: Plane, triangles: Floats, most_m: float) -> tuple[float, Collision | None]:
        local = np.empty_like(triangles)
        local[..., :2] = (triangles[..., :2] - pose.xy) @ _turn(pose)
        local[..., 2] = triangles[..., 2] - plane.heights_m(triangles)
        edges = outlines(local, self._step_m, self._height_m)
        if not len(edges):
            return most_m, None
        # Separating axes: the footprint's two, and each edge's normal.
        middle, half = (edges[:, 0, :2] + edges[:, 1, :2]) / 2, (edges[:, 1, :2] - edges[:, 0, :2]) / 2
        normal = half[:, ::-1] * (-1, 1) / np.maximum(np.hypot(half[:, :1], half[:, 1:]), 1e-12)
        apart = (np.abs(middle) - np.abs(half) - self._half).max(axis=1)
        gaps_m = np.maximum(apart, np.abs((middle * normal).sum(axis=1)) - np.abs(normal) @ self._half)
        if (gap_m := float(gaps_m.min(initial=most_m))) > 0:
            return gap_m, None
        touched = _clipped(edges[gaps_m < _TOUCHING_M], self._half + _TOUCHING_M)
        at = pose.compose(Pose(*_clipped(edges[[gaps_m.argmin()]], self._half)[0, :, :2].mean(axis=0).tolist()))
        return gap_m, Collision("obstacle", at.xy, (float(touched[..., 2].min()), float(touched[..., 2].max())))

    def _fall(self, pose: Pose, plane: Plane, floor: Floats) -> Collision | None:
        def floored(points: Floats) -> Mask:
            return np.isfinite(_highest(heights_at(floor, points) - plane.heights_m(points), self._step_m))

        rim = self._rim @ _turn(pose).T + pose.xy
        for x, y in rim[~floored(rim)].tolist():
            if not floored(np.add(_ACROSS_TEAR, (x, y))).reshape(2, -1).all(axis=0).any():
                return Collision("fall", (x, y))
        return None


@dataclass(frozen=True)
class _Cells:
    triangles: Floats
    boxes: Floats
    radius_m: float
    height_m: float

    def cut(self, *cell: int) -> tuple[Floats, Floats, Floats]:
        """All that matters to a body whose floor is in this cube: triangles, their boxes and their interpolators."""
        corner, reach_m = np.array(cell, float) * CELL_M, self.radius_m + LOOKOUT_M
        low = corner - (reach_m, reach_m, START_BAND_M)
        high = corner + CELL_M + (reach_m, reach_m, self.height_m + START_BAND_M)
        near = np.flatnonzero(overlapping(self.boxes, tuple(low), tuple(high)))
        return self.triangles[near], self.boxes[:, near], interpolators(self.triangles[near])


def _turn(pose: Pose) -> Floats:
    cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
    return np.array([[cos, -sin], [sin, cos]])


def _highest(heights: Floats, within_m: float) -> Floats:
    """For each point, the highest surface within `within_m` of height 0, or minus infinity."""
    highest: Floats = np.where(np.abs(heights) <= within_m, heights, -np.inf).max(axis=0, initial=-np.inf)
    return highest


def _clipped(edges: Floats, half: Floats) -> Floats:
    """The part of each edge that is over a rectangle about the origin."""
    starts, spans = edges[:, :1], edges[:, 1:] - edges[:, :1]
    run = np.where(np.abs(spans[..., :2]) < 1e-12, 1e-12, spans[..., :2])
    shares = np.sort((np.stack([-half, half]) - starts[..., :2]) / run, axis=1)
    ends = np.stack([shares[:, 0].max(axis=1), shares[:, 1].min(axis=1)], axis=1).clip(0, 1)
    clipped: Floats = starts + spans * ends[..., None]
    return clipped
