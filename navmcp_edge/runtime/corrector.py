"""Puts a planner's corrections in the map, where the executor and the evaluator both find them."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from functools import partial

import numpy as np

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.geometry import Point
from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.recorded_events import Dismissed, Marked, RoomNamed
from navmcp_edge.core.records import Position, Sighting
from navmcp_edge.core.sensing import Box
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.perception.sightings import MAX_RANGE_M, locate
from navmcp_edge.runtime.observer import KeptView
from navmcp_edge.runtime.parts import Parts

_SAME_OBJECT_M = 0.5
_ABOUT = 0.03
"""Depth this near to a point of a picture, as a share of its sides, is taken for the point's."""


class Corrector:
    def __init__(self, parts: Parts, semantic_map: SemanticMap, kept: deque[KeptView], evidence: Evidence) -> None:
        self._parts, self._semantic_map, self._kept, self._evidence = parts, semantic_map, kept, evidence

    async def mark(self, keyframe: str, box: Box, label: str) -> Sighting | None:
        """None if depth does not place the box."""
        view, lanes, objects = self._view(keyframe), self._parts.lanes, self._semantic_map.objects
        if view is None or (found := await lanes.run("evidence", partial(locate, label, 1.0, box, view.cloud))) is None:
            return None
        found = replace(found, keyframe=keyframe, walked_m=view.walked_m, opinion="marked")
        (sighting,) = await lanes.run("evidence", partial(objects.identify, [found]))
        await self._evidence.add_mark(sighting)
        await lanes.run("evidence", partial(objects.mark, sighting))
        self._parts.emit(Marked(keyframe, box, label))
        return sighting

    async def dismiss(self, label: str, position: Position) -> None:
        """Reject the nearest object with this label. Ids are not used, since they differ in a replay."""
        objects = self._semantic_map.objects
        apart_m = {one.id: math.dist(one.position, position) for one in objects.instances if one.label == label}
        if apart_m and min(apart_m.values()) < _SAME_OBJECT_M:
            await self._parts.lanes.run("evidence", partial(objects.dismiss, min(apart_m, key=apart_m.__getitem__)))
            self._parts.emit(Dismissed(label, position))

    def name_room(self, name: str, point: Point) -> None:
        self._semantic_map.renamed += (NamedPlace(name, point),)
        self._parts.emit(RoomNamed(name, point))

    def point_in(self, keyframe: str, across: float, down: float) -> Point | None:
        """Where a point of a keyframe's picture is. With no depth there, it is as far along its ray as depth sees."""
        if (view := self._view(keyframe)) is None:
            return None
        cloud = view.cloud
        near = np.all(np.abs(cloud.across_down - (across, down)) < _ABOUT, axis=1)
        depth_m = float(np.median(cloud.depth_m[near])) if near.any() else MAX_RANGE_M
        x, y = (cloud.to_map @ (*(depth_m * cloud.ray(across, down)), 1.0))[:2].tolist()
        return x, y

    def _view(self, keyframe: str) -> KeptView | None:
        return next((view.placed() for view in self._kept if view.keyframe == keyframe), None)
