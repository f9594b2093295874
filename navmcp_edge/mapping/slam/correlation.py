"""Finds where a scan could lie on a map, by trying every position and heading in a window."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Pose, wrap
from navmcp_edge.mapping.slam.nodes import Node, cloud_of, thinned

CELL_M = 0.1
RIVAL_M, RIVAL_RAD = 0.5, math.radians(12)
"""Poses further apart than either are different answers."""
_BLUR_M = 0.12
_EMPTY_M = 0.25
_EMPTY_COST = 0.5
"""For a point in space that the map has seen to be empty. One on a surface earns 1."""
_RANGE_M = 10.0
_STEP_RAD = math.radians(2)


@dataclass(frozen=True)
class SearchWindow:
    centre: Pose
    reach_m: float
    turn_rad: float


class LikelihoodField:
    def __init__(self, nodes: Sequence[Node]) -> None:
        points = cloud_of(nodes)
        spots = np.concatenate([points, [node.pose.xy for node in nodes]])
        self._corner = spots.min(axis=0) - 1
        columns, rows = self._cells(spots.max(axis=0) + 1)
        bare, empty = np.ones((rows, columns), np.uint8), np.zeros((rows, columns), np.uint8)
        bare[tuple(self._cells(points).T[::-1])] = 0
        for node in nodes:
            cv2.fillPoly(empty, [self._cells(node.pose.to_parent(node.outline))], 1)
        off_m = np.minimum(cv2.distanceTransform(bare, cv2.DIST_L2, cv2.DIST_MASK_5) * CELL_M, 1)
        scores = np.exp(-0.5 * (off_m / _BLUR_M) ** 2) - _EMPTY_COST * empty * (off_m > _EMPTY_M)
        self._scores = scores.astype(np.float32)
        low, high = spots.min(axis=0), spots.max(axis=0)
        self.everywhere = SearchWindow(Pose(*((low + high) / 2).tolist()), float((high - low).max()) / 2, math.pi)

    def at(self, points: Floats) -> Floats:
        """1 on a surface, negative in empty space, and 0 where nothing is known."""
        rows, columns = self._scores.shape
        column, row = self._cells(points).T
        return np.asarray(self._scores[row.clip(0, rows - 1), column.clip(0, columns - 1)])

    def search(self, points: Floats, window: SearchWindow, count: int) -> list[tuple[float, Pose]]:
        """The best distinct poses with their mean scores, best first."""
        points = thinned(points[np.hypot(*points.T) < _RANGE_M], CELL_M)
        if not len(points):
            return []
        size = np.array(self._scores.shape[::-1])
        reach, middle = math.ceil(window.reach_m / CELL_M), self._cells(np.array(window.centre.xy))
        low, high = np.maximum(middle - reach, 0), np.minimum(middle + reach + 1, size)
        if (low >= high).any():
            return []
        margin = math.ceil(_RANGE_M / CELL_M) + 1
        padded, steps = np.pad(self._scores, margin), math.ceil(window.turn_rad / _STEP_RAD)
        found = []
        for yaw in window.centre.yaw + _STEP_RAD * np.arange(-steps, steps + 1):
            cells = np.rint(Pose(yaw=yaw).to_parent(points) / CELL_M).astype(int)
            first, last = cells.min(axis=0), cells.max(axis=0)
            template = np.zeros((last - first + 1)[::-1], np.float32)
            np.add.at(template, tuple((cells - first).T[::-1]), 1 / len(points))
            (left, bottom), (right, top) = low + first + margin, high + last + margin
            scores = cv2.matchTemplate(padded[bottom:top, left:right], template, cv2.TM_CCORR)
            for _ in range(min(count, 3)):
                _, score, _, cell = cv2.minMaxLoc(scores)
                x, y = ((low + cell + 0.5) * CELL_M + self._corner).tolist()
                found.append((score, Pose(x, y, wrap(float(yaw)))))
                cv2.circle(scores, cell, round(RIVAL_M / CELL_M), -1.0, cv2.FILLED)
        best: list[tuple[float, Pose]] = []
        for score, pose in sorted(found, key=lambda pair: -pair[0]):
            if len(best) < count and all(are_rivals(pose, other) for _, other in best):
                best.append((score, pose))
        return best

    def _cells(self, points: Floats) -> Ints:
        return np.asarray(np.floor((points - self._corner) / CELL_M), np.int32)


def are_rivals(one: Pose, other: Pose) -> bool:
    return one.distance_to(other.xy) > RIVAL_M or abs(wrap(one.yaw - other.yaw)) > RIVAL_RAD
