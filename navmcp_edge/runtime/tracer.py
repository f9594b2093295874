"""Traces a mission's walk, and keeps a sketch of the map in the ledger, so that a report can draw both."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.geometry import Point, Pose
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.perception.sketch import sketch
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.localizer import Localizer
from navmcp_edge.runtime.parts import Parts

_PERIOD_S = 0.25
_STEP_M = 0.15
_TRACK_S = 0.45
"""Every second look at the pose goes into the trajectory."""
_COMMIT_EVERY_S = 10.0
"""A mission that is cut off loses this much of its map."""


class Tracer:
    def __init__(
        self, parts: Parts, drive: Drive, semantic_map: SemanticMap, evidence: Evidence, localizer: Localizer | None
    ) -> None:
        self._parts, self._drive, self._semantic_map, self._evidence = parts, drive, semantic_map, evidence
        self._pin = localizer.pin if localizer else lambda pose: lambda: pose
        self._track: list[tuple[float, Callable[[], Pose]]] = []
        self._pose = Pose()
        self.path: list[Point] = []

    def trajectory(self) -> tuple[tuple[float, Pose], ...]:
        return tuple((t, placed()) for t, placed in self._track)

    def move(self, shift: MapShift) -> None:
        self._pose, self.path = shift.pose(self._pose), [shift.point(point) for point in self.path]

    async def run(self) -> None:
        while True:
            for _ in range(round(_COMMIT_EVERY_S / _PERIOD_S)):
                self._note_pose()
                await asyncio.sleep(_PERIOD_S)
            await self.commit()

    async def commit(self) -> None:
        self._note_pose()
        semantic_map, pose, path = self._semantic_map, self._pose, [*self.path, self._pose.xy]
        mission, epoch = self._evidence.mission, semantic_map.epoch
        await self._parts.lanes.run(
            "ledger",
            lambda: self._parts.ledger.put_map(mission, epoch, sketch(semantic_map, pose, path)),
        )

    def _note_pose(self) -> None:
        if (situation := self._drive.situation()) and self._drive.epoch == self._semantic_map.odometry:
            self._pose, t = situation.pose, self._evidence.now()
            if not self._track or t - self._track[-1][0] >= _TRACK_S:
                self._track.append((t, self._pin(self._pose)))
            if not self.path or self._pose.distance_to(self.path[-1]) >= _STEP_M:
                self.path.append(self._pose.xy)
