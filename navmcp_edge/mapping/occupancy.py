"""The occupancy map: scans in, snapshots out."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask, Point, Pose
from navmcp_edge.core.grid import SIDES, Grid
from navmcp_edge.core.map_shift import FIXED, MapShift
from navmcp_edge.core.marks import Fence
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.reach import EXAMINED_WIDTH, Reach
from navmcp_edge.core.scan import TRACE_M, Scan
from navmcp_edge.mapping.canvas import (
    AT_THE_FLOOR,
    CELL_M,
    EVIDENCE,
    EXAMINED,
    FREE,
    FROM_ABOVE,
    HIGH,
    SEEN_OVER,
    TOUCHED,
    TRODDEN,
    WALL,
    WAS_OPEN,
    Canvas,
    Patch,
    Window,
)

STAND_BACK_M = 1.3
"""From nearer than this a piece of furniture overflows the picture, and the detector does not know it."""
MAP_RANGE_M = 6.0
"""Stereo depth errs by more than a wall's thickness beyond this."""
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
_PATCH_M = 2.0
"""Of walking. A patch is moved as one piece."""
_OVER_FLOOR, _OVER_OBSTACLE = 1, 2
"""What was in a cell when rays last crossed it."""


class OccupancyMap:
    """Every method may be called from any thread."""

    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self.fences: tuple[Fence, ...] = ()
        self.reach = Reach()
        self._lock = threading.Lock()
        self._canvas = Canvas()
        self._patches: list[Patch] = []
        self._touched: tuple[Ints, Ints] | None = None
        self._stretch_m, self._search = (0.0, 0.0), 0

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
        window = Window(np.concatenate([body, sight, over, drops]))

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
            if scan.walked_m - self._stretch_m[0] > _PATCH_M:
                self._cut_patch()
            self._stretch_m = self._stretch_m[0] if self._touched else scan.walked_m, scan.walked_m
            free, evidence, top, trodden, open_scans, was_open, wall, seen_over, _, _, touched = self._open(window)
            # People would leave trails that close corridors, wherever the camera did not look again from near by.
            open_scans[wide_open & (open_scans < _STAYS_SCANS)] += 1
            open_scans[beside_hit & (open_scans > 0)] -= 1
            was_open[wide_open & (evidence == 0)] = 1
            hit &= (open_scans == 0) | dropped
            missed = flown & (on_floor | (top > lowest_ray_cm)) & ~beside_hit & near
            missed |= wide_open & ~near & (evidence < _MOST) & (top > _SHOWS_AFAR_CM)
            # Floor was seen here before, but drift may have moved a wall onto it.
            seen_over[hit & tall & (seen_over == _OVER_FLOOR)] = 0
            evidence[missed & (evidence > 0)] -= 1
            most = np.where(near[hit] | (evidence[hit] == _MOST), _MOST, _MOST - 1)
            evidence[hit] = np.minimum(evidence[hit] + _HIT, most)
            # A wall would have stopped these rays, so clear the cells at once.
            evidence[under | (flown & flown_over & (wall > 0) & ~beside_hit)] = 0
            np.maximum(top, top_cm, out=top)
            top[evidence == 0] = 0
            # Floor that is seen past an obstacle may lie under a bed or a cupboard, so it proves nothing.
            free[flown | (on_floor & _widened(flown)) | under] = 1
            crossed = flown_over | under
            wall[crossed], seen_over[crossed] = 0, np.where(evidence[crossed], _OVER_OBSTACLE, _OVER_FLOOR)
            wall[high], seen_over[high] = 1, 0
            trodden[window.cells(np.array([scan.pose.xy]))] = 1
            touched[(crossed | high) & (touched == 0)] = FROM_ABOVE
            touched[flown | under | beside_hit] = AT_THE_FLOOR

    def _forget_people(self, traces: Floats) -> None:
        """One who waited beside the robot would stay on the map for good, since floor so near is never in view."""
        window = Window(np.concatenate([traces - TRACE_M, traces + TRACE_M]))
        off_cells = cv2.distanceTransform((~window.dots(traces)).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        with self._lock:
            layers = self._open(window)
            gone = (off_cells * CELL_M <= TRACE_M) & (layers[WAS_OPEN] > 0)
            layers[EVIDENCE, gone] = layers[WALL, gone] = 0
            layers[TOUCHED, gone] = AT_THE_FLOOR

    def mark_examined(self, pose: Pose) -> None:
        """Record that the detector examined a colour frame taken with the body at `pose`."""
        camera = self._profile.camera
        eye = np.array(pose.compose(Pose(camera.forward_m, camera.left_m)).xy)
        half_rad = EXAMINED_WIDTH * math.radians(camera.colour_fov_deg[0]) / 2
        bearings = pose.yaw + np.linspace(-half_rad, half_rad, math.ceil(4 * half_rad * self.reach.range_m / CELL_M))
        steps_m = np.arange(0, self.reach.range_m, CELL_M / 2)
        rays = eye + steps_m[None, :, None] * np.stack([np.cos(bearings), np.sin(bearings)], axis=-1)[:, None, :]
        window = Window(np.concatenate([rays[:, -1], [eye]]))
        rows, columns = window.cells(rays)
        with self._lock:
            free, evidence, *_, examined, _, _ = self._open(window)
            stopped = np.logical_or.accumulate(evidence[rows, columns] > 0, axis=1)
            visible = np.ones_like(stopped)
            visible[:, 1:] = ~stopped[:, :-1]  # The cell that stops a ray is itself in view.
            visible &= np.where(stopped, steps_m >= STAND_BACK_M, free[rows, columns] > 0)
            sides = np.floor(bearings / math.tau * SIDES).astype(int) % SIDES
            for side in np.unique(sides).tolist():
                facing = visible & (sides == side)[:, None]
                examined[rows[facing], columns[facing]] |= 1 << side

    def mark_examined_high(self, points: Floats) -> None:
        """Record that the detector examined the air over these spots. Only what is on the map already is marked."""
        if len(points):
            window = Window(points)
            with self._lock:
                layers = self._open(window)
                layers[HIGH] |= window.dots(points) & ((layers[FREE] | layers[EVIDENCE]) > 0)

    def forget_examined(self) -> None:
        """For a new search: what was examined for other things counts no more."""
        with self._lock:
            self._canvas.layers[[EXAMINED, HIGH]] = 0
            self._search += 1

    def redraw(self, shift: MapShift, beneath: Patch | None = None) -> Callable[[], None]:
        """Draw the map anew, which is slow, while scans go on arriving. Calling the result then puts it in use.

        `beneath` is a saved map to draw it on. Its examined cells count only if its `search` is not negative.
        """
        canvas, search = Canvas(), self._search
        patches = [patch.moved(shift.at(patch.walked_m)) for patch in self._patches.copy()]
        drawn = len(patches)
        if beneath:
            patches.insert(0, replace(beneath, search=search if beneath.search >= 0 else -1))
        for patch in patches:
            canvas.paint(patch, search)

        def use() -> None:
            with self._lock:
                self._cut_patch()
                if search != self._search:
                    canvas.layers[[EXAMINED, HIGH]] = 0
                for patch in self._patches[drawn:]:
                    patches.append(patch.moved(shift.at(patch.walked_m)))
                    canvas.paint(patches[-1], self._search)
                self._canvas, self._patches = canvas, patches

        return use

    def whole(self) -> Patch:
        """All of the map, as one patch that never moves."""
        with self._lock:
            corner, layers = self._canvas.known()
            layers, search = layers.copy(), self._search
        layers[TOUCHED] = AT_THE_FLOOR * layers[:TOUCHED].any(axis=0)
        return Patch.of(corner, layers, FIXED, search)

    def flatten(self) -> None:
        """Merge the patches into one that is never redrawn, to bound the time and memory of a redraw."""
        with self._lock:
            self._cut_patch()
        self._patches = [replace(self.whole(), walked_m=0.0)]

    def snapshot(self, near: Point | None = None) -> Grid:
        """A copy of what is known, or of that part near a point, inside a border of unknown cells."""
        border = 4
        with self._lock:
            corner, layers = self._canvas.known(near)
            copied = {
                layer: np.pad(layers[layer], border)
                for layer in (FREE, EVIDENCE, TRODDEN, WALL, SEEN_OVER, EXAMINED, HIGH)
            }
        left, bottom = ((corner - border) * CELL_M).tolist()
        masks = {layer: cells > 0 for layer, cells in copied.items()}
        free, blocked = masks[FREE] & ~masks[EVIDENCE], masks[EVIDENCE]
        others = masks[WALL], masks[EXAMINED], masks[SEEN_OVER], masks[TRODDEN]
        return Grid(
            (left, bottom), CELL_M, free, blocked, *others, self.fences, self.reach, masks[HIGH], copied[EXAMINED]
        )

    def _footprint(self, pose: Pose) -> Floats:
        x, y = self._profile.length_m / 2 - CELL_M / 2, self._profile.width_m / 2 - CELL_M / 2
        return np.array([pose.compose(Pose(*corner)).xy for corner in ((x, y), (-x, y), (-x, -y), (x, -y))])

    def _open(self, window: Window) -> Ints:
        low, high = self._touched or (window.low, window.high)
        layers = self._canvas.open(window.low, window.high)
        self._touched = np.minimum(low, window.low), np.maximum(high, window.high)
        return layers

    def _cut_patch(self) -> None:
        if self._touched:
            layers = self._canvas.open(*self._touched)
            self._patches.append(Patch.of(self._touched[0], layers, sum(self._stretch_m) / 2, self._search))
            layers[TOUCHED] = 0
        self._touched, self._stretch_m = None, (self._stretch_m[1],) * 2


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
