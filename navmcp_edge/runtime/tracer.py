"""Traces a mission's walk, and keeps a sketch of the map in the ledger, so that a report can draw both."""

from __future__ import annotations

import asyncio

from navmcp_edge.core.geometry import Point, Pose
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.perception.sketch import sketch
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.parts import Parts

_PERIOD_S = 0.25
_STEP_M = 0.15
_COMMIT_EVERY_S = 10.0
"""A mission that is cut off loses this much of its map."""


class Tracer:
    def __init__(self, parts: Parts, drive: Drive, semantic_map: SemanticMap, mission: str) -> None:
        self._parts, self._drive, self._semantic_map, self._mission = parts, drive, semantic_map, mission
        self._pose = Pose()
        self.path: list[Point] = []

    async def run(self) -> None:
        while True:
            for _ in range(round(_COMMIT_EVERY_S / _PERIOD_S)):
                self._note_pose()
                await asyncio.sleep(_PERIOD_S)
            await self.commit()

    async def commit(self) -> None:
        self._note_pose()
        semantic_map, pose, path = self._semantic_map, self._pose, [*self.path, self._pose.xy]
        await self._parts.lanes.run(
            "ledger",
            lambda: self._parts.ledger.put_map(self._mission, semantic_map.epoch, sketch(semantic_map, pose, path)),
        )

    def _note_pose(self) -> None:
        if (situation := self._drive.situation()) and self._drive.epoch == self._semantic_map.epoch:
            self._pose = situation.pose
            if not self.path or self._pose.distance_to(self.path[-1]) >= _STEP_M:
                self.path.append(self._pose.xy)
