"""Keeps the robot's place on one map, and moves all that is remembered when that map is corrected."""

from __future__ import annotations

import asyncio
import math
from collections import deque
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import Floats, Pose, wrap
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.marks import KeepOutLine
from navmcp_edge.core.ports import Lanes
from navmcp_edge.core.scan import TRACE_M, LidarScan, Scan
from navmcp_edge.mapping.canvas import Patch
from navmcp_edge.mapping.slam.mapper import Mapper
from navmcp_edge.mapping.slam.nodes import Node, NodeBuilder, PlanarScan
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.runtime.drive import Drive

POLL_S = 0.1
_DEPTH_RANGE_M = 4.0
"""Further off, stereo depth bends walls."""
_REDRAW_M, _LEVER_M = 0.08, 3.0
"""The map is redrawn once something this far from a node has moved by this much."""
_DEVIATIONS = 3.0
"""Of the robot's position, added to a keep-out line's margin."""
_MAX_WAITING = 200


class Follower(Protocol):
    """A mission, which holds positions of its own."""

    def paused(self) -> AbstractAsyncContextManager[None]:
        """Inside this block the mission adds nothing to the map, so the map may be moved."""

    async def move(self, shift: MapShift) -> None: ...


class Localizer:
    """Call its methods on the loop, but for `see`. The mapper belongs to the `localizer` lane, under `mapping`."""

    def __init__(self, lanes: Lanes, drive: Drive, semantic_map: SemanticMap) -> None:
        self._lanes, self._drive, self.semantic_map = lanes, drive, semantic_map
        self.mapper, self.mapping = Mapper(), asyncio.Lock()
        self.lines: dict[int, KeepOutLine] = {}
        self.confined = False
        self.follower: Follower | None = None
        self.on_shift: Callable[[MapShift], None] = lambda _: None
        self._builder = NodeBuilder()
        self._sweeps: deque[LidarScan] = deque(maxlen=16)
        self._waiting: deque[Node] = deque(maxlen=_MAX_WAITING)
        self._drawn: dict[Node, Pose] = {}
        """Where each node was when the map was last drawn."""
        self._doubts_m: dict[int, float] = {}
        self._placed: Node | None = None

    @property
    def current(self) -> bool:
        """False once odometry has been reset."""
        return self.semantic_map.odometry == self._drive.epoch

    @property
    def behind(self) -> bool:
        return bool(self._waiting) or self.mapping.locked()

    def see_lidar(self, scan: LidarScan) -> None:
        self._sweeps.append(scan)

    def see(self, scan: Scan) -> None:
        """On the map's lane. The sweeps since the last frame go in with it."""
        near = np.linalg.norm(scan.obstacles[:, :2] - scan.origin[:2], axis=1) < _DEPTH_RANGE_M
        clouds = [scan.obstacles[near], *(self._sweeps.popleft().obstacles for _ in range(len(self._sweeps)))]
        points: Floats = np.concatenate(clouds)[:, :2]
        if scan.traces:
            points = points[KDTree(scan.traces).query(points)[0] > TRACE_M / 2]
        if node := self._builder.add(PlanarScan(scan.t, scan.pose, points, scan.walked_m)):
            self._waiting.append(node)

    def pin(self, pose: Pose) -> Callable[[], Pose]:
        """Attach a pose to the latest node. Returns a function that gives the pose after any later corrections."""
        odometry, node, nodes = self._drive.frame.relative(pose), self._placed, self.mapper.nodes

        def placed() -> Pose:
            anchor = node or next(iter(nodes), None)
            return anchor.pose.compose(anchor.odometry.relative(odometry)) if anchor else pose

        return placed

    async def run(self) -> None:
        while True:
            while self._waiting and self.current:
                async with self.mapping:
                    if await self._lanes.run("localizer", partial(self._add, self._waiting.popleft())):
                        await self.redraw(self.semantic_map.epoch)
                    else:
                        self.semantic_map.frame = self.mapper.frame
                        self._publish()
            await asyncio.sleep(POLL_S)

    async def redraw(self, epoch: str, beneath: Patch | None = None, then: Callable[[], None] = lambda: None) -> None:
        """Move everything to where the graph now has it. `then` runs next, on the lane that changes objects."""
        nodes, semantic_map = self.mapper.nodes, self.semantic_map
        before, after = (tuple(self._drawn[node] for node in nodes), tuple(node.pose for node in nodes))
        shift = MapShift(tuple(node.walked_m for node in nodes), before, after, epoch)
        move = await self._lanes.run("localizer", partial(semantic_map.redraw, shift, self.mapper.frame, beneath))
        follower = self.follower
        async with follower.paused() if follower else nullcontext():
            await self._lanes.run("evidence", move)
            self._drawn = dict(zip(nodes, after, strict=True))
            self.lines = {key: line.moved(shift.at(line.walked_m)) for key, line in self.lines.items()}
            self._publish()
            self.on_shift(shift)
            await self._lanes.run("evidence", then)
            if follower and follower is self.follower:
                await follower.move(shift)

    def apply_lines(self) -> None:
        """Give the keep-out lines to the guard and the map, each with the pose graph's uncertainty in its margin."""
        walked_m = self._placed.walked_m if self._placed else 0.0
        doubts_m = {key: self._doubts_m.get(key, 0.0) for key in self.lines}
        lines = tuple(
            replace(line, walked_m=walked_m, doubt_m=doubts_m[key], number=key) for key, line in self.lines.items()
        )
        self._drive.keep_out(self.semantic_map.odometry, lines, confined=self.confined)
        self.semantic_map.occupancy.fences = self._drive.fences()

    def _publish(self) -> None:
        if self.current:
            self._drive.frame, self._placed = self.semantic_map.frame, self.mapper.nodes[-1]
            self.apply_lines()

    def _add(self, node: Node) -> bool:
        """Whether the map should now be redrawn."""
        self.mapper.add(node)
        self._drawn[node] = node.pose
        lines = self.lines.copy()
        self._doubts_m = {key: _DEVIATIONS * self.mapper.uncertainty_m(line.walked_m) for key, line in lines.items()}
        return any(_moved_m(self._drawn[each], each.pose) > _REDRAW_M for each in self.mapper.nodes)


def _moved_m(before: Pose, after: Pose) -> float:
    return math.dist(before.xy, after.xy) + _LEVER_M * abs(wrap(after.yaw - before.yaw))
