"""Where the body can walk on a map, how far that is, and by which way."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from scipy import ndimage
from skimage.graph import MCP_Geometric

from navmcp_edge.core.geometry import Floats, Mask, Point, Pose
from navmcp_edge.core.grid import Grid
from navmcp_edge.core.marks import within_fences
from navmcp_edge.core.profile import RobotProfile

SIDE_CLEARANCE_M = 0.11
"""Wanted beside the body at the least: the guard's margin, and a cell for the map's rounding."""
ROOMY_M = 0.7
"""Clearance beyond this is not worth a longer walk."""
_START_RADIUS_M = 0.5
"""The robot is here already, so it may leave over unseen floor and closer to things than it would choose."""
_NODE_CELLS = 2
"""The search runs on blocks of this many cells a side, which makes it four times as fast."""
_TIGHT_COST = 8.0
_UNSEEN_COST = 2.0
_AVOID_COST = 12.0
_SMOOTHING_ROUNDS = 12


class Roadmap:
    """Ways from one start.

    They never enter `keep_out`, and go round `avoid` unless that is a long way. With `through_unseen` they may cross
    unknown cells, for a caller that looks as it goes.
    """

    def __init__(
        self,
        grid: Grid,
        profile: RobotProfile,
        start: Pose,
        keep_out: Mask | None = None,
        *,
        through_unseen: bool = False,
        avoid: Mask | None = None,
    ) -> None:
        self._grid, self._start = grid, start
        self._least_m = profile.width_m / 2 + SIDE_CLEARANCE_M
        rows, columns = np.ogrid[: grid.free.shape[0], : grid.free.shape[1]]
        x, y = ((index + 0.5) * grid.cell_m + edge for index, edge in zip((columns, rows), grid.origin, strict=True))
        self.clearance_m = within_fences(_cells_to(grid.blocked) * grid.cell_m, grid.fences, x, y)
        """From each cell to the nearest blocked one, or to a fence's margin."""
        self._avoid_m = _cells_to(avoid) * grid.cell_m if avoid is not None else self.clearance_m
        self._comfort_m = np.minimum(self.clearance_m, np.maximum(self._avoid_m, self._least_m))

        row, column = (int(index) for index in grid.cells(start.xy))
        near = (rows - row) ** 2 <= (_START_RADIUS_M / grid.cell_m) ** 2 - (columns - column) ** 2
        seen = cv2.morphologyEx(grid.free.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0
        passable = (self.clearance_m >= self._least_m) & (seen | through_unseen)
        passable |= near & ~grid.blocked & (self.clearance_m >= min(self._least_m, self.clearance_m[row, column]))
        passable[row, column] = True
        self._passable, self._seen = passable, seen | near
        self._open = _nodes(passable) > 0
        if keep_out is not None:
            self._open &= _nodes(keep_out & ~near) == 0
        self._origin = row // _NODE_CELLS, column // _NODE_CELLS

    @cached_property
    def walk_m(self) -> Floats:
        """The shortest walk of the body's centre from the start to each cell; infinite where there is none."""
        steps, _ = MCP_Geometric(np.where(self._open, 1.0, np.inf)).find_costs([self._origin])
        rows, columns = self._passable.shape
        per_cell = steps.repeat(_NODE_CELLS, axis=0).repeat(_NODE_CELLS, axis=1)[:rows, :columns]
        return np.where(self._passable, per_cell * _NODE_CELLS * self._grid.cell_m, np.inf)

    def walk_to_m(self, points: Floats) -> Floats:
        return self.walk_m[self._grid.cells(points)]

    def path_to(self, point: Point, within_m: float = 0.0) -> list[Point] | None:
        """Points about 0.1 m apart, from the start to `point` or else the nearest place `within_m` of it."""
        end = self._nearest_reachable(point, within_m)
        if end is None:
            return None
        row, column = self._grid.cells(end)
        nodes = np.array(self._search[0].traceback((row // _NODE_CELLS, column // _NODE_CELLS)))
        between = (nodes[1:-1, ::-1] + 0.5) * _NODE_CELLS * self._grid.cell_m + self._grid.origin
        return [(x, y) for x, y in self._smoothed(np.vstack([self._start.xy, between, end])).tolist()]

    @cached_property
    def _search(self) -> tuple[Any, Mask]:
        """The finished search for the most comfortable ways, and the cells that it reached."""
        tightness = np.clip((ROOMY_M - _nodes(self._comfort_m)) / (ROOMY_M - self._least_m), 0, 1)
        cost = 1 + _TIGHT_COST * tightness**3 + _UNSEEN_COST * _nodes(~self._seen)
        cost += _AVOID_COST * np.clip(2 * (1 - _nodes(self._avoid_m) / self._least_m), 0, 1)
        search = MCP_Geometric(np.where(self._open, cost, np.inf))
        reached = np.isfinite(search.find_costs([self._origin])[0])
        rows, columns = self._passable.shape
        return search, reached.repeat(_NODE_CELLS, 0).repeat(_NODE_CELLS, 1)[:rows, :columns] & self._passable

    def _nearest_reachable(self, point: Point, within_m: float) -> Point | None:
        grid, reached = self._grid, self._search[1]
        if not all(map(math.isfinite, point)):
            return None
        cell = grid.cells(point)
        if reached[cell] and math.dist(grid.centres(*cell), point) <= grid.cell_m:
            return point
        centres = grid.centres(*np.nonzero(reached))
        off_m = np.linalg.norm(centres - point, axis=1)
        x, y = centres[off_m.argmin()].tolist()
        return (x, y) if off_m.min() <= within_m else None

    def _smoothed(self, path: Floats) -> Floats:
        """Pull the path taut while pushing it away from whatever is near, which centres it in doorways."""
        grid = self._grid
        probes = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]) * grid.cell_m
        for _ in range(_SMOOTHING_ROUNDS):
            inner = path[1:-1]
            index = (inner[:, None] + probes - grid.origin) / grid.cell_m - 0.5
            room = ndimage.map_coordinates(self._comfort_m, [index[..., 1], index[..., 0]], order=1, mode="nearest")
            uphill = (room[:, ::2] - room[:, 1::2]) / (2 * grid.cell_m)
            push_m = 0.06 * np.clip(0.5 - room.mean(axis=1, keepdims=True), 0, 0.3)
            inner += 0.6 * ((path[:-2] + path[2:]) / 2 - inner) + push_m * uphill
        return path


def _cells_to(cells: Mask) -> Floats:
    distance = cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.minimum(distance.astype(np.float32), sum(cells.shape))


def _nodes(layer: Floats | Mask) -> Floats:
    """A layer reduced to the roadmap's resolution, by the greatest value in each block of cells."""
    padded = np.pad(layer, [(0, -size % _NODE_CELLS) for size in layer.shape], mode="edge").astype(np.float32)
    steps = range(_NODE_CELLS)
    greatest: Floats = np.maximum.reduce([padded[i::_NODE_CELLS, j::_NODE_CELLS] for i in steps for j in steps])
    return greatest
