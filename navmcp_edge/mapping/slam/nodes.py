"""The nodes of the pose graph: what was seen over a short stretch of the walk, in the body's frame at its end."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Pose

NODE_M, NODE_RAD = 0.35, 0.35
"""A node is made after so much of either. Odometry is trusted to join the scans in between."""
VOXEL_M = 0.05
_SETTLE_S = 0.6
"""The first node waits this long, since one sweep of a Go2's lidar is too sparse to match."""
_MAX_SCANS = 40
_BEARINGS = 120
_SPOT_M, _SPOT_RAD = 1.0, math.tau / 8


@dataclass(frozen=True, eq=False)
class PlanarScan:
    t: float
    odometry: Pose
    points: Floats
    """N x 2, in the odometry frame: upright surfaces at about the body's height."""
    walked_m: float = 0.0


@dataclass(eq=False)
class Node:
    pose: Pose
    """In the map frame. The pose graph changes it."""
    points: Floats
    odometry: Pose = field(default_factory=Pose)
    walked_m: float = 0.0
    colours: Floats = field(default_factory=lambda: np.empty((0, 6)))
    """N x 6: x, y, z, red, green and blue, if a picture was taken near it."""

    @cached_property
    def outline(self) -> Floats:
        """The polygon of what it saw to be empty."""
        bearings = np.arctan2(self.points[:, 1], self.points[:, 0]) + math.pi
        range_m = np.full(_BEARINGS, np.inf)
        np.minimum.at(range_m, (bearings / math.tau * _BEARINGS).astype(int) % _BEARINGS, np.hypot(*self.points.T))
        nearest_m = np.minimum(range_m, np.minimum(np.roll(range_m, 1), np.roll(range_m, -1)))
        middles = (np.arange(_BEARINGS) + 0.5) * math.tau / _BEARINGS - math.pi
        ways = np.stack([np.cos(middles), np.sin(middles)], axis=-1)
        return np.asarray(np.where(np.isfinite(range_m), nearest_m, 0)[:, None] * ways)


class NodeBuilder:
    """Joins the scans of all range sensors."""

    def __init__(self) -> None:
        self._scans: deque[PlanarScan] = deque(maxlen=_MAX_SCANS)
        self._last: Pose | None = None

    def add(self, scan: PlanarScan) -> Node | None:
        """A node, once the body has moved far enough for one. Its pose is still that of odometry."""
        self._scans.append(scan)
        if self._last is None:
            if scan.t - self._scans[0].t < _SETTLE_S and len(self._scans) < _MAX_SCANS:
                return None
        elif (
            self._last.distance_to(scan.odometry.xy) < NODE_M and abs(self._last.relative(scan.odometry).yaw) < NODE_RAD
        ):
            return None
        points = scan.odometry.to_local(np.concatenate([each.points for each in self._scans]))
        self._scans.clear()
        self._last = scan.odometry
        return Node(scan.odometry, thinned(points, VOXEL_M), scan.odometry, scan.walked_m)


def cloud_of(nodes: Sequence[Node], voxel_m: float = VOXEL_M) -> Floats:
    """Their points in the map frame."""
    return thinned(np.concatenate([node.pose.to_parent(node.points) for node in nodes]), voxel_m)


def newest_of(nodes: Sequence[Node]) -> list[Node]:
    """The newest node at each spot and heading, so that a map grows with the building and not with the walk."""
    spots = (np.rint([node.pose.x / _SPOT_M, node.pose.y / _SPOT_M, node.pose.yaw / _SPOT_RAD]) for node in nodes)
    return list({tuple(spot): node for spot, node in zip(spots, nodes, strict=True)}.values())


def thinned(rows: Floats, voxel_m: float, axes: int = 2) -> Floats:
    """The mean of the rows in each voxel. Their first `axes` columns are positions."""
    if not len(rows):
        return rows
    _, voxel, counts = np.unique(voxel_keys(rows[:, :axes], voxel_m), return_inverse=True, return_counts=True)
    return np.stack([np.bincount(voxel, column) / counts for column in rows.T], axis=-1)


def voxel_keys(points: Floats, voxel_m: float) -> Ints:
    keys: Ints = np.floor(points / voxel_m).astype(np.int64) @ (1 << 20 * np.arange(points.shape[1], dtype=np.int64))
    return keys
