"""The occupancy map: scans in, snapshots out."""

from __future__ import annotations

import math
import threading

import cv2
import numpy as np

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Floats, Ints, Mask, Pose
from navmcp_edge.core.grid import SIDES, Grid
from navmcp_edge.core.marks import Fence
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.reach import EXAMINED_WIDTH, Reach
from navmcp_edge.core.scan import TRACE_M, Scan

CELL_M = 0.05
STAND_BACK_M = 1.3
"""From nearer than this a piece of furniture overflows the picture, and the detector does not know it."""
MAP_RANGE_M = 6.0
"""Stereo depth errs by more than a wall's thickness beyond this."""
MAX_SPAN_M = 200.0
"""A square of this side takes 112 MB."""
WALL_BAND_M = (1.3, 1.85)
"""Above sofas, counters and chair backs, and below the lintel of a door."""

_MAYBE_WALL_M = 0.75
"""From close by, a wall leaves the top of the picture at about this height."""
_CLEAR_RANGE_M = 3.0
"""Further off, a chair leg can fall between two columns of depth, so what was seen from nearer is not doubted."""
_HIT, _MOST = 2, 6
"""Evidence for an obstacle. A scan that should have shown it and did not takes one away. Only near hits give most."""
_SHOWS_AFAR_CM = 15
"""Something lower is not told from floor at the end of the camera's range."""
_STAYS_SCANS = 7
"""What turns up on open floor is mapped once it has stayed this long. A walker's foot is down for half a second."""
_AROUND = np.ones((5, 5), np.uint8)
"""Open floor is where rays flew over all these cells around, which they do at no surface."""
_BEARING_RAD = math.radians(1.0)
_GROW_CELLS = 64
_SUBCELL_BITS = 4

_LAYERS = 10
_FREE, _EVIDENCE, _TOP_CM, _WALL, _SEEN_OVER, _EXAMINED, _TRODDEN, _OPEN_SCANS, _WAS_OPEN, _HIGH = range(_LAYERS)
_OVER_FLOOR, _OVER_OBSTACLE = 1, 2
"""What was in a cell when rays last crossed it."""


class OccupancyMap:
    """Every method may be called from any thread."""

    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self.fences: tuple[Fence, ...] = ()
        self.reach = Reach()
        self._lock = threading.Lock()
        self._layers: Ints = np.zeros((_LAYERS, 0, 0), np.uint8)
        self._corner: Ints = np.zeros(2, np.intp)
        self._used: tuple[Ints, Ints] | None = None

    def integrate(self, scan: Scan) -> None:
        if scan.traces:
            self._forget_people(np.array(scan.traces))
        eye = scan.origin[:2]
        floor, obstacles, overhead, drops = (
            _within(points, eye, MAP_RANGE_M) for points in (scan.floor, scan.obstacles, scan.overhead, scan.drops)
        )
        # A ray to the ceiling or to a lintel counts as far as it stayed below the top of a door.
        rise_m = np.maximum(overhead[:, 2:] - scan.origin[2], 0.01)
        below_lintels = eye + (overhead[:, :2] - eye) * np.minimum((WALL_BAND_M[1] - scan.origin[2]) / rise_m, 1)
        body = self._footprint(scan.pose)
        sight = _fan(eye, scan.pose.yaw, scan.sight, farthest=False)
        over = _fan(eye, scan.pose.yaw, np.concatenate([obstacles[:, :2], below_lintels, scan.sight]), farthest=True)
        window = _Window(np.concatenate([body, sight, over, drops]))

        hit, dropped, on_floor, under = (
            window.dots(obstacles),
            window.dots(drops),
            window.dots(floor),
            window.fill(body),
        )
        high = window.dots(overhead[(overhead[:, 2] > WALL_BAND_M[0]) & (overhead[:, 2] < WALL_BAND_M[1])])
        flown, flown_over = window.fill(sight), window.fill(over)
        top_cm = np.zeros(window.shape, np.uint8)
        np.maximum.at(top_cm, window.cells(obstacles), (obstacles[:, 2] * 100).clip(0, 255).astype(np.uint8))
        hit |= dropped
        beside_hit, tall = _widened(hit), _widened(window.dots(overhead[overhead[:, 2] > _MAYBE_WALL_M]))
        range_m = window.ranges_m(eye)
        camera = self._profile.camera
        slope = math.tan(math.radians(min(camera.depth_fov_deg[1] / 2 + camera.tilt_down_deg, 89)))
        # At the picture's sides the lowest ray falls more slowly with distance than in its middle.
        slope *= math.cos(math.radians(camera.depth_fov_deg[0] / 2))
        lowest_ray_cm = np.maximum(100 * (camera.height_m - slope * range_m), 0) + 100 * self._profile.step_height_m

        near = range_m < _CLEAR_RANGE_M
        wide_open = (cv2.erode(flown.view(np.uint8), _AROUND) > 0) & ~beside_hit

        with self._lock:
            free, evidence, top, wall, seen_over, _, trodden, open_scans, was_open, _ = self._open(window)
            # People would leave trails that close corridors, wherever the camera did not look again from near by.
            open_scans[wide_open & (open_scans < _STAYS_SCANS)] += 1
            open_scans[beside_hit & (open_scans > 0)] -= 1
            was_open[wide_open & (evidence == 0)] = 1
            hit &= (open_scans == 0) | dropped
            missed = flown & (on_floor | (top > lowest_ray_cm)) & ~beside_hit & near
            missed |= wide_open & ~near & (evidence < _MOST) & (top > _SHOWS_AFAR_CM)
            seen_over[hit & tall & (seen_over == _OVER_FLOOR)] = 0  # Drift may have brought a wall here.
            evidence[missed & (evidence > 0)] -= 1
            most = np.where(near[hit] | (evidence[hit] == _MOST), _MOST, _MOST - 1)
            evidence[hit] = np.minimum(evidence[hit] + _HIT, most)
            evidence[under | (flown & flown_over & (wall > 0) & ~beside_hit)] = 0  # No wall is too thin to see.
            np.maximum(top, top_cm, out=top)
            top[evidence == 0] = 0
            # Floor that is seen past an obstacle may lie under a bed or a cupboard, so it proves nothing.
            free[flown | (on_floor & _widened(flown)) | under] = 1
            crossed = flown_over | under
            wall[crossed], seen_over[crossed] = 0, np.where(evidence[crossed], _OVER_OBSTACLE, _OVER_FLOOR)
            wall[high], seen_over[high] = 1, 0
            trodden[window.cells(np.array([scan.pose.xy]))] = 1

    def _forget_people(self, traces: Floats) -> None:
        """One who waited beside the robot would stay on the map for good, since floor so near is never in view."""
        window = _Window(np.concatenate([traces - TRACE_M, traces + TRACE_M]))
        off_cells = cv2.distanceTransform((~window.dots(traces)).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        with self._lock:
            layers = self._open(window)
            gone = (off_cells * CELL_M <= TRACE_M) & (layers[_WAS_OPEN] > 0)
            layers[_EVIDENCE, gone] = layers[_WALL, gone] = 0

    def mark_examined(self, pose: Pose) -> None:
        """Record that the detector examined a colour frame taken with the body at `pose`."""
        camera = self._profile.camera
        eye = np.array(pose.compose(Pose(camera.forward_m, camera.left_m)).xy)
        half_rad = EXAMINED_WIDTH * math.radians(camera.colour_fov_deg[0]) / 2
        bearings = pose.yaw + np.linspace(-half_rad, half_rad, math.ceil(4 * half_rad * self.reach.range_m / CELL_M))
        steps_m = np.arange(0, self.reach.range_m, CELL_M / 2)
        rays = eye + steps_m[None, :, None] * np.stack([np.cos(bearings), np.sin(bearings)], axis=-1)[:, None, :]
        window = _Window(np.concatenate([rays[:, -1], [eye]]))
        rows, columns = window.cells(rays)
        with self._lock:
            free, evidence, _, _, _, examined, *_ = self._open(window)
            stopped = np.logical_or.accumulate(evidence[rows, columns] > 0, axis=1)
            visible = np.ones_like(stopped)
            visible[:, 1:] = ~stopped[:, :-1]  # The face of what stops a ray is in view too.
            visible &= np.where(stopped, steps_m >= STAND_BACK_M, free[rows, columns] > 0)
            sides = np.floor(bearings / math.tau * SIDES).astype(int) % SIDES
            for side in np.unique(sides).tolist():
                facing = visible & (sides == side)[:, None]
                examined[rows[facing], columns[facing]] |= 1 << side

    def mark_examined_high(self, points: Floats) -> None:
        """Record that the detector examined the air over these spots. Only what is on the map already is marked."""
        if len(points):
            window = _Window(points)
            with self._lock:
                layers = self._open(window)
                layers[_HIGH] |= window.dots(points) & ((layers[_FREE] | layers[_EVIDENCE]) > 0)

    def forget_examined(self) -> None:
        """For a new search: what was examined for other things counts no more."""
        with self._lock:
            self._layers[[_EXAMINED, _HIGH]] = 0

    def snapshot(self) -> Grid:
        """A copy of what is known, inside a border of unknown cells."""
        with self._lock:
            low, high = self._used or (self._corner, self._corner)
            layers = self._slice(low, high)
            left, bottom, width, height = cv2.boundingRect(np.bitwise_or.reduce(layers)) if layers.size else (0,) * 4
            border = 4
            copied = np.zeros((_LAYERS, height + 2 * border, width + 2 * border), np.uint8)
            copied[:, border:-border, border:-border] = layers[:, bottom : bottom + height, left : left + width]
        origin = float((low[0] + left - border) * CELL_M), float((low[1] + bottom - border) * CELL_M)
        masks = copied > 0
        blocked = masks[_EVIDENCE]
        free = masks[_FREE] & ~blocked
        others = masks[_WALL], masks[_EXAMINED], masks[_SEEN_OVER], masks[_TRODDEN]
        return Grid(origin, CELL_M, free, blocked, *others, self.fences, self.reach, masks[_HIGH], copied[_EXAMINED])

    def _footprint(self, pose: Pose) -> Floats:
        x, y = self._profile.length_m / 2 - CELL_M / 2, self._profile.width_m / 2 - CELL_M / 2
        return np.array([pose.compose(Pose(*corner)).xy for corner in ((x, y), (-x, y), (-x, -y), (x, -y))])

    def _open(self, window: _Window) -> Ints:
        """The layers under `window`, grown to hold it if need be."""
        old = self._used
        low = window.low if old is None else np.minimum(old[0], window.low)
        high = window.high if old is None else np.maximum(old[1], window.high)
        if (high - low).max() * CELL_M > MAX_SPAN_M:
            raise NavmcpError(f"The map would span over {MAX_SPAN_M:g} m, so odometry has probably jumped. Restart.")
        if (low < self._corner).any() or (high > self._corner + self._layers.shape[:0:-1]).any():
            kept = None if old is None else self._slice(*old)
            self._corner = low - _GROW_CELLS
            self._layers = np.zeros((_LAYERS, *(high - low + 2 * _GROW_CELLS)[::-1]), np.uint8)
            if old is not None and kept is not None:
                self._slice(*old)[:] = kept
        self._used = low, high
        return self._slice(window.low, window.high)

    def _slice(self, low: Ints, high: Ints) -> Ints:
        (left, bottom), (right, top) = low - self._corner, high - self._corner
        return self._layers[:, bottom:top, left:right]


class _Window:
    """The few cells that one frame can touch."""

    def __init__(self, outline: Floats) -> None:
        margin = 10
        self.low: Ints = np.floor(outline.min(axis=0) / CELL_M).astype(np.intp) - margin
        self.high: Ints = np.floor(outline.max(axis=0) / CELL_M).astype(np.intp) + margin
        self.shape = int(self.high[1] - self.low[1]), int(self.high[0] - self.low[0])

    def cells(self, points: Floats) -> tuple[Ints, Ints]:
        rows, columns = (np.floor(points[..., axis] / CELL_M).astype(np.intp) - self.low[axis] for axis in (1, 0))
        return rows.clip(0, self.shape[0] - 1), columns.clip(0, self.shape[1] - 1)

    def dots(self, points: Floats) -> Mask:
        mask = np.zeros(self.shape, np.bool_)
        mask[self.cells(points)] = True
        return mask

    def fill(self, polygon: Floats) -> Mask:
        mask = np.zeros(self.shape, np.uint8)
        corners = np.round((polygon / CELL_M - self.low - 0.5) * 2**_SUBCELL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [corners], 1, shift=_SUBCELL_BITS)
        return mask.view(np.bool_)

    def ranges_m(self, eye: Floats) -> Floats:
        x, y = (((np.arange(self.low[i], self.high[i]) + 0.5) * CELL_M - eye[i]).astype(np.float32) for i in (0, 1))
        ranges: Floats = np.sqrt(x[None, :] ** 2 + y[:, None] ** 2)
        return ranges


def _widened(mask: Mask) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _within(points: Floats, eye: Floats, range_m: float) -> Floats:
    x, y = points[:, 0] - float(eye[0]), points[:, 1] - float(eye[1])
    return points.compress(x * x + y * y < range_m**2, axis=0)


def _fan(eye: Floats, yaw: float, ends: Floats, *, farthest: bool) -> Floats:
    """The polygon swept by rays to the nearest or farthest of `ends` at each bearing, pinched where there are none."""
    x, y = ends[:, 0] - float(eye[0]), ends[:, 1] - float(eye[1])
    cos, sin = math.cos(yaw), math.sin(yaw)
    count = round(math.tau / _BEARING_RAD)
    bins = ((np.arctan2(cos * y - sin * x, cos * x + sin * y) + math.pi) / _BEARING_RAD).astype(np.intp) % count
    reach_m = np.full(count, -np.inf if farthest else np.inf)
    (np.maximum if farthest else np.minimum).at(reach_m, bins, np.sqrt(x * x + y * y).astype(np.float64))
    reach_m = np.where(np.isfinite(reach_m), np.minimum(reach_m, MAP_RANGE_M), 0)
    before, after = np.roll(reach_m, 1), np.roll(reach_m, -1)
    reach_m = np.where(reach_m > 0, reach_m, np.minimum(before, after))
    if farthest:  # The farthest of many noisy points lies inside the wall, and so does a ray that grazes it.
        reach_m = np.minimum(reach_m, np.minimum(np.roll(reach_m, 1), np.roll(reach_m, -1)))
        reach_m = reach_m - 1.5 * CELL_M - 0.012 * reach_m**2
    else:
        reach_m = reach_m - CELL_M
    bearings = yaw - math.pi + (np.arange(count) + 0.5) * _BEARING_RAD
    polygon: Floats = eye + np.maximum(reach_m, 0)[:, None] * np.stack([np.cos(bearings), np.sin(bearings)], axis=-1)
    return polygon
