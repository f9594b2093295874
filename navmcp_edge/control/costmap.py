"""The guard's own memory of the few metres around the body."""

from __future__ import annotations

import math
from collections import deque
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from navmcp_edge.control.sight import ROCKING_M, Sight
from navmcp_edge.control.trail import RETRACE_M, Trail
from navmcp_edge.core.clearance import MARGIN_M, Clearance, blind_m
from navmcp_edge.core.geometry import Floats, Ints, Mask, Point, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import HOLE_RANGE_M, TRACE_M, Scan

CELL_M = 0.05
MEMORY_M = 3.0
"""How far the robot may walk on what it has seen. Odometry is out by about half the margin by then."""
ARMING_DISC_M = 0.45
"""Whoever arms the robot vouches for this much around its centre: enough to turn on the spot."""
MISSES_TO_FORGET = 5
"""Frames in a row that must see through an obstacle. A thin leg is missing from many a single frame."""
FRAMES_FOR_HOLE = 3
"""Frames in a row that must show a hole in the floor. Stereo leaves patches out of many a single frame."""
NEWCOMER_M = 0.7
"""How far something that has stepped onto clear floor may reach beyond the side of it that shows."""
_WELL_CLEAR_M = 0.05
"""Of room. Noise and drift do not move a known obstacle this far onto clear floor."""
_CELLS = 128
_RECENTRE_CELLS = 8
_BRIDGE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
"""Gaps between floor points, up to four cells across, count as floor unless in a hole or this near an obstacle."""
_HOLE_MARGIN = np.ones((3, 3), np.uint8)
"""A scan gives only points well inside a hole, so they are grown by one cell."""


class LocalCostmap:
    """A grid that scrolls with the robot. Distances called `age_m` are readings of the odometer that expires it."""

    def __init__(self, profile: RobotProfile, pose: Pose) -> None:
        self._profile = profile
        self._corner = _corner_for(pose)
        self._floor_until_m = np.full((_CELLS, _CELLS), -np.inf)
        self._blocked_until_m = np.full((_CELLS, _CELLS), -np.inf)
        self._misses_left = np.zeros((_CELLS, _CELLS), np.int8)
        self._height_m = np.zeros((_CELLS, _CELLS))
        self._hole_misses_left = np.zeros((_CELLS, _CELLS), np.int8)
        self._last_holes: deque[Floats] = deque([np.empty((0, 2))], maxlen=FRAMES_FOR_HOLE)
        self._ring: Floats = np.empty((0, 2))
        self._probes: Floats = self._ring
        self._trail = Trail()
        self._ring_until_m = -math.inf
        self._flanks: Floats = self._ring
        self._update(0.0)

    def vouch(self, pose: Pose, age_m: float) -> None:
        """On arming: mark a disc round the body as clear.

        The ring of floor too near to see becomes clear once rays have passed over it. Known obstacles stay.
        """
        self._scroll(pose)
        off_m = self._distances(pose.xy)
        self._floor_until_m[off_m <= ARMING_DISC_M + CELL_M / 2] = age_m + MEMORY_M
        self._ring = self._centres(*np.nonzero(off_m <= blind_m(self._profile) + ROCKING_M))
        self._probes = _probes(self._ring, pose, self._profile)
        self._ring_until_m = age_m + MEMORY_M
        self._update(age_m)

    def block(self, flanks: Floats, age_m: float) -> None:
        """Replace the lidar's obstacles. They hide what the camera knows of the floor, and never add to it."""
        if not np.array_equal(flanks, self._flanks):
            self._flanks = flanks
            self._update(age_m)

    def doubt(self, traces: tuple[Point, ...]) -> None:
        """Turn obstacles near these traces of people into unseen floor, so that the robot looks at them again."""
        rows, columns = np.nonzero(self._misses_left)
        off_m = np.linalg.norm(self._centres(rows, columns)[:, None] - np.reshape(traces, (-1, 2)), axis=-1)
        near = (off_m <= TRACE_M).any(axis=1)
        self._blocked_until_m[rows[near], columns[near]] = -np.inf

    def see(self, scan: Scan, age_m: float) -> None:
        self._scroll(scan.pose)
        until_m = age_m + MEMORY_M
        sight = Sight(scan, self._profile)
        floor = np.zeros((_CELLS, _CELLS), bool)
        floor[self._cells(scan.floor)[0]] = True
        self._forget_behind_newcomers(scan, sight)
        self._floor_until_m[floor] = until_m
        if age_m >= self._ring_until_m:
            self._ring = self._probes = self._ring[:0]
        passed = sight.passes_over(self._ring) | sight.passes_over(self._probes)
        self._floor_until_m[self._cells(self._ring[passed])[0]] = until_m
        self._keep_track(scan.pose, age_m)
        self._doubt_obstacles(sight, floor, scan.pose)
        self._track_holes(scan, floor)
        for points, height_m in ((scan.drops, np.zeros(len(scan.drops))), (scan.obstacles, scan.obstacles[:, 2])):
            cells, inside = self._cells(points)
            self._misses_left[cells] = MISSES_TO_FORGET
            self._blocked_until_m[cells] = until_m
            self._height_m[cells] = height_m[inside]
        self._update(age_m)

    def _update(self, age_m: float) -> None:
        self.by_camera = self._clearance(age_m, self._flanks[:0])
        self.clearance = self._clearance(age_m, self._flanks) if len(self._flanks) else self.by_camera

    def _forget_behind_newcomers(self, scan: Scan, sight: Sight) -> None:
        """When something appears on clear floor, forget the floor that it hides: it may be standing on that too."""
        points = np.concatenate([scan.obstacles[:, :2], scan.drops])
        points = points[self.by_camera.clearance_at(*points.T) > _WELL_CLEAR_M]
        if not len(points):
            return
        elsewhere = np.ones((_CELLS, _CELLS), np.uint8)
        elsewhere[self._cells(points)[0]] = 0
        near = cv2.distanceTransform(elsewhere, cv2.DIST_L2, cv2.DIST_MASK_5) * CELL_M <= NEWCOMER_M
        near &= self._distances(scan.pose.xy) >= np.linalg.norm(points - scan.pose.xy, axis=1).min()
        rows, columns = np.nonzero(near)
        hidden = ~sight.passes_over(self._centres(rows, columns))
        self._floor_until_m[rows[hidden], columns[hidden]] = -np.inf

    def _keep_track(self, pose: Pose, age_m: float) -> None:
        """Floor right beside the body stays known, so that it can turn where it stands and leave the way it came."""
        beside = self._distances(pose.xy) <= ARMING_DISC_M + CELL_M
        beside &= np.isfinite(self._floor_until_m)
        # Floor under the body is renewed even if it has just expired, or the guard would allow no way off it.
        beside[beside] = (self._floor_until_m[beside] > age_m) | self._covers(pose, self._centres(*np.nonzero(beside)))
        self._floor_until_m[beside] = age_m + MEMORY_M
        backed = self._trail.visit(pose, self._centres(*np.nonzero(beside & (self._misses_left == 0))))
        behind = self._cells(self._trail.last_metre(pose))[0]
        until_m = self._floor_until_m[behind]
        self._floor_until_m[behind] = np.where(
            backed | (until_m > age_m), np.maximum(until_m, age_m + RETRACE_M), until_m
        )

    def _doubt_obstacles(self, sight: Sight, floor: Mask, pose: Pose) -> None:
        """Count a miss for each remembered obstacle that this frame should have shown, or that the body now covers."""
        rows, columns = np.nonzero(self._misses_left)
        centres, height_m = self._centres(rows, columns), self._height_m[rows, columns]
        missed = sight.would_show(centres, height_m, CELL_M) & (
            floor[rows, columns] | (sight.passes_over(centres) & (height_m > 0))
        )
        self._misses_left[rows, columns] -= missed | self._covers(pose, centres)

    def _track_holes(self, scan: Scan, floor: Mask) -> None:
        """From afar, noise and drift scatter floor over a narrow hole. Only near views mark or clear one."""
        rows, columns = np.nonzero(self._hole_misses_left)
        centres = self._centres(rows, columns)
        near = np.linalg.norm(centres - scan.origin[:2], axis=1) <= HOLE_RANGE_M
        self._hole_misses_left[rows, columns] -= (floor[rows, columns] & near) | self._covers(scan.pose, centres)
        self._last_holes.append(scan.holes)
        lasting = np.ones((_CELLS, _CELLS), bool)
        for holes in self._last_holes:
            cells = np.zeros((_CELLS, _CELLS), np.uint8)
            cells[self._cells(holes)[0]] = 1
            lasting &= cv2.dilate(cells, _HOLE_MARGIN) > 0
        self._hole_misses_left[lasting] = MISSES_TO_FORGET

    def _covers(self, pose: Pose, centres: Floats) -> Mask:
        """Which of these cells lie wholly under the body."""
        local = (centres - pose.xy) @ pose.matrix()[:2, :2]
        inner_m = np.array([self._profile.length_m, self._profile.width_m]) / 2 - CELL_M
        return np.asarray((np.abs(local) < inner_m).all(axis=1))

    def _clearance(self, age_m: float, flanks: Floats) -> Clearance:
        # An obstacle too old to place is still not clear, and must not be bridged.
        solid = self._misses_left > 0
        floor = self._floor_until_m > age_m
        bridged = cv2.morphologyEx(floor.view(np.uint8), cv2.MORPH_CLOSE, _BRIDGE) > 0
        clear = (floor | (bridged & (cv2.dilate(solid.view(np.uint8), _BRIDGE) == 0))) & ~solid
        clear &= self._hole_misses_left == 0
        clear[self._cells(flanks)[0]] = False
        clear[[0, -1]] = clear[:, [0, -1]] = False
        outside, inside = (
            cv2.distanceTransform(cells.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5) for cells in (clear, ~clear)
        )
        clearance_m = np.where(clear, outside, 1 - np.minimum(inside, _CELLS)) * CELL_M - MARGIN_M
        origin = self._corner[0] * CELL_M, self._corner[1] * CELL_M
        vouched = np.zeros_like(clear)
        vouched[self._cells(self._ring)[0]] = True
        blocked = solid & (self._blocked_until_m > age_m)
        level = ~(blocked & (self._height_m == 0))
        drop_m = None if level.all() else cv2.distanceTransform(level.view(np.uint8), cv2.DIST_L2, 5) * CELL_M
        blocked[self._cells(flanks)[0]] = True
        return Clearance(origin, CELL_M, clear, blocked, vouched, clearance_m, drop_m=drop_m)

    def _scroll(self, pose: Pose) -> None:
        corner = _corner_for(pose)
        right, up = corner[0] - self._corner[0], corner[1] - self._corner[1]
        if max(abs(right), abs(up)) >= _RECENTRE_CELLS:
            self._corner = corner
            for layer in (self._floor_until_m, self._blocked_until_m):
                _shift(layer, up, right, -np.inf)
            for zeroed in (self._misses_left, self._hole_misses_left, self._height_m):
                _shift(zeroed, up, right, 0)

    def _cells(self, points: Floats) -> tuple[tuple[Ints, Ints], Mask]:
        """The cells of those points that fall on the grid, and which points those are."""
        columns, rows = (np.floor(points[:, axis] / CELL_M).astype(np.intp) - self._corner[axis] for axis in (0, 1))
        inside = (rows >= 0) & (rows < _CELLS) & (columns >= 0) & (columns < _CELLS)
        return (rows[inside], columns[inside]), inside

    def _centres(self, rows: Ints, columns: Ints) -> Floats:
        centres: Floats = (np.stack([columns, rows], axis=-1) + self._corner + 0.5) * CELL_M
        return centres

    def _distances(self, point: Point) -> Floats:
        x, y = ((np.arange(_CELLS) + self._corner[axis] + 0.5) * CELL_M - point[axis] for axis in (0, 1))
        distances: Floats = np.sqrt(x**2 + (y**2)[:, None])
        return distances


def _probes(ring: Floats, pose: Pose, profile: RobotProfile) -> Floats:
    """For each cell of the ring, where rays must pass for it to count: over itself, but for two small notches.

    The view narrows to a point at the nose, which leaves a notch at each shoulder that would bar the first step
    forward. A cell there is bridged once the floor straight beyond it has been passed over.
    """
    turn, camera = pose.matrix()[:2, :2], profile.camera
    x, y = ((ring - pose.xy) @ turn).T
    slope = math.tan(math.radians(camera.depth_fov_deg[0]) / 2)
    in_view_m = camera.forward_m + (np.abs(y - camera.left_m) + 2 * CELL_M) / slope
    in_notch = (x > 0) & (np.abs(y) < profile.width_m / 2 + MARGIN_M + CELL_M / 2)
    probes: Floats = np.stack([np.where(in_notch, np.maximum(x, in_view_m), x), y], axis=-1) @ turn.T + pose.xy
    return probes


def _corner_for(pose: Pose) -> tuple[int, int]:
    return math.floor(pose.x / CELL_M) - _CELLS // 2, math.floor(pose.y / CELL_M) - _CELLS // 2


def _shift(layer: NDArray[Any], rows: int, columns: int, fill: float) -> None:
    """Move the window over a layer, in place."""
    (to_rows, from_rows), (to_columns, from_columns) = (
        (slice(max(-by, 0), max(_CELLS - by, 0)), slice(max(by, 0), max(_CELLS + by, 0))) for by in (rows, columns)
    )
    kept = layer[from_rows, from_columns].copy()
    layer[:] = fill
    layer[to_rows, to_columns] = kept
