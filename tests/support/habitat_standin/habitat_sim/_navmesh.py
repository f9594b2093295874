"""A navmesh of square cells on the tops of boxes, y up. Like Recast's it floats above the floor, and climbs stairs."""

import heapq
import itertools
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from magnum import Vector3

CELL_M = 0.05
FLOATS_M = 0.15
CLIMB_M = 0.2
_PICK_M = (2, 4, 2)


def vector(value):
    if not isinstance(value, (Vector3, list, tuple, np.ndarray)) or len(value) != 3:
        raise TypeError(f"incompatible function arguments: {value!r} is not a Vector3")
    return np.array(list(Vector3(*value)))


class PathFinder:
    __slots__ = ("_highs", "_islands", "_levels", "_lows")

    def __init__(self, lows, highs):
        self._lows, self._highs, self._levels, self._islands = lows, highs, {}, {}

    def load_nav_mesh(self, path):
        """The file holds only the radius and height that it was made for."""
        if not isinstance(path, str):
            raise TypeError("incompatible function arguments: the path must be a str")
        try:
            radius_m, height_m = map(float, Path(path).read_text().split())
        except (OSError, ValueError):
            return False
        return self._build(radius_m, height_m)

    def get_bounds(self):
        return Vector3(*self._lows.min(axis=0)), Vector3(*self._highs.max(axis=0))

    def snap_point(self, point):
        node, nearest = self._nearest(vector(point))
        return Vector3(*(nearest if node else [math.nan] * 3))

    def get_island(self, point):
        return self._islands.get(self._nearest(vector(point))[0], -1)

    def build_navmesh_vertices(self, island_index=-1):
        if not isinstance(island_index, int):
            raise TypeError("incompatible function arguments: an island's index is an int")
        square = ((0, 0), (0, 1), (1, 0), (1, 0), (0, 1), (1, 1))
        nodes = [node for node, island in self._islands.items() if island_index in (-1, island)]
        return [Vector3((i + di) * CELL_M, y, (k + dk) * CELL_M) for i, k, y in nodes for di, dk in square]

    def find_path(self, path):
        """Over the cells' sides and corners, so up to 8% longer than a real one."""
        start, end = (self._nearest(vector(point))[0] for point in (path.requested_start, path.requested_end))
        waiting, done = [(0.0, start)] if start else [], set()
        while waiting and waiting[0][1] != end:
            metres, node = heapq.heappop(waiting)
            if node not in done:
                done.add(node)
                for di, dk in itertools.product((-1, 0, 1), repeat=2):
                    for y in self._reachable(node[0] + di, node[1] + dk, node[2]):
                        heapq.heappush(waiting, (metres + CELL_M * math.hypot(di, dk), (node[0] + di, node[1] + dk, y)))
        path.__dict__["geodesic_distance"] = waiting[0][0] if waiting else math.inf
        return bool(waiting)

    def try_step(self, start, end):
        """Slides along an edge. The end's height is ignored."""
        (x, y, z), (to_x, _, to_z) = vector(start).tolist(), vector(end).tolist()
        steps = math.ceil(math.hypot(to_x - x, to_z - z) / (CELL_M / 2))
        dx, dz = (to_x - x) / max(steps, 1), (to_z - z) / max(steps, 1)
        for _ in range(steps):
            for next_x, next_z in ((x + dx, z + dz), (x + dx, z), (x, z + dz)):
                next_x, next_z = float(np.float32(next_x)), float(np.float32(next_z))
                if levels := self._reachable(math.floor(next_x / CELL_M), math.floor(next_z / CELL_M), y):
                    x, y, z = next_x, levels[0], next_z
                    break
        return Vector3(x, y, z)

    def _reachable(self, i, k, y):
        return [level for level in self._levels.get((i, k), ()) if abs(level - y) <= CLIMB_M + 1e-4]

    def _nearest(self, point):
        nodes = list(self._islands)
        if not nodes:
            return None, None
        low = np.array(nodes)[:, [0, 2, 1]] * (CELL_M, 1, CELL_M)
        nearest = np.clip(point, low + np.array([1e-5, 0, 1e-5]), low + np.array([CELL_M - 1e-5, 0, CELL_M - 1e-5]))
        index = np.linalg.norm(nearest - point, axis=1).argmin()
        return (nodes[index] if (np.abs(nearest[index] - point) <= _PICK_M).all() else None), nearest[index]

    def _build(self, radius_m, height_m):
        lows, highs, self._levels = self._lows, self._highs, defaultdict(list)
        first, last = np.floor(lows.min(axis=0) / CELL_M).astype(int), np.ceil(highs.max(axis=0) / CELL_M).astype(int)
        i, k = (axis.ravel() for axis in np.mgrid[first[0] : last[0], first[2] : last[2]])
        x, z = (i[:, None] + 0.5) * CELL_M, (k[:, None] + 0.5) * CELL_M
        off_x, off_z = (np.maximum(lows[:, n] - at, at - highs[:, n]).clip(0) for n, at in ((0, x), (2, z)))
        off_m = np.hypot(off_x, off_z)
        for top in np.unique(highs[:, 1]):
            stands = (off_m[:, highs[:, 1] == top] == 0).any(axis=1)
            stands &= (off_m[:, (highs[:, 1] > top) & (lows[:, 1] < top + height_m)] > 0).all(axis=1)
            stands &= (off_m[:, (highs[:, 1] > top + CLIMB_M) & (lows[:, 1] < top + height_m)] > radius_m).all(axis=1)
            for cell in np.stack([i, k], axis=-1)[stands].tolist():
                self._levels[tuple(cell)].append(float(top) + FLOATS_M)
        self._islands = {}
        for island, seed in enumerate((*cell, y) for cell, levels in self._levels.items() for y in levels):
            waiting = [seed]
            while waiting:
                if (node := waiting.pop()) not in self._islands:
                    self._islands[node], (i, k, y) = island, node
                    for beside in ((i + 1, k), (i - 1, k), (i, k + 1), (i, k - 1)):
                        waiting += [(*beside, level) for level in self._reachable(*beside, y)]
        return bool(self._islands)
