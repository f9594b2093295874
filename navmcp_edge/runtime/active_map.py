"""The map of one odometry epoch, with the work that keeps it right."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable

from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.mapping.slam.nodes import newest_of
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.localizer import Localizer
from navmcp_edge.runtime.observer import KEPT_VIEWS, KeptView, move_views
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.sites.visit import SiteVisit

MAX_NODES = 800
"""About 250 m of walking. With more, the map so far is fixed as the next mission begins."""


class ActiveMap:
    def __init__(
        self, parts: Parts, drive: Drive, semantic_map: SemanticMap, on_end: Callable[[asyncio.Future[None]], None]
    ) -> None:
        """`on_end` is told if some of that work ends."""
        self._lanes, self.semantic_map = parts.lanes, semantic_map
        self.kept: deque[KeptView] = deque(maxlen=KEPT_VIEWS)
        drive.frame = semantic_map.frame
        self.localizer = Localizer(parts.lanes, drive, semantic_map)
        self.localizer.on_shift = self._move_views
        self.visit = SiteVisit(parts, parts.site, self.localizer) if parts.site else None
        self._tasks = [asyncio.ensure_future(work.run()) for work in (self.localizer, self.visit) if work]
        for task in self._tasks:
            task.add_done_callback(on_end)

    async def begin_mission(self) -> None:
        async with self.localizer.mapping:
            await self._lanes.run("evidence", self.semantic_map.begin_mission)
            if len(self.localizer.mapper.nodes) > MAX_NODES and not (self.visit and self.visit.has_fix):
                await self._lanes.run("localizer", self._fix_the_past)

    async def close(self) -> None:
        async with self.localizer.mapping:  # So that no shift is left half done.
            for task in self._tasks:
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self.visit:
            await self.visit.save_or_warn()

    def _fix_the_past(self) -> None:
        mapper = self.localizer.mapper
        if self.visit:
            self.visit.keep_colours()
        mapper.restart(newest_of([*mapper.fixed, *mapper.nodes[:-1]]))
        self.semantic_map.occupancy.flatten()

    def _move_views(self, shift: MapShift) -> None:
        move_views(self.kept, shift)
