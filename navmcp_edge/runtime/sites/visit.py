"""One map's dealings with a site: recognising it, taking in what it remembers, and saving it again."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.geometry import Floats, Point, Pose, wrap
from navmcp_edge.core.recorded_events import JoinedSite
from navmcp_edge.core.result import SiteStatus
from navmcp_edge.core.sensing import View
from navmcp_edge.mapping.slam.appearance import coloured_points, colours_of
from navmcp_edge.mapping.slam.nodes import Node
from navmcp_edge.mapping.slam.relocalizer import HINT_M, Relocalizer
from navmcp_edge.mapping.slam.scan_matcher import Match
from navmcp_edge.runtime.localizer import POLL_S, Localizer
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.sites.capture import capture
from navmcp_edge.runtime.sites.folder import SiteKeeper
from navmcp_edge.runtime.sites.site import Site

_log = logging.getLogger(__name__)

_PICTURE_M, _PICTURE_RAD = 0.9, 0.6
_LEAST_NODES = 14
"""Three quarters of a turn on the spot. With fewer, a place is not sought, and a map is not worth keeping."""
_SEEK_EVERY_NODES, _SEEK_LATER_NODES = 3, 10
_SAVE_EVERY_S = 20.0
_FIRST_NODE_S = 3.0


class NotLocalized(NavmcpError):
    reason = "not_localized"

    def __init__(self, name: str, needed: str) -> None:
        super().__init__(
            f'I do not recognise the site "{name}" from here, so I cannot tell where {needed}. '
            "Show me where I am in the console, or take me somewhere that I have mapped."
        )


class SiteVisit:
    """Call its methods on the loop."""

    def __init__(self, parts: Parts, keeper: SiteKeeper, localizer: Localizer) -> None:
        self._parts, self._keeper, self._localizer = parts, keeper, localizer
        self.unrecognised: Site | None = keeper.saved
        """The saved site, until the robot has found itself on it. Nothing in it is trusted meanwhile."""
        self.localized = False
        self.mission: str | None = None
        self.warning: str | None = None
        self._camera = parts.robot.spare_camera()
        self._colours: Floats = np.empty((0, 6))
        self._relocalizer: Relocalizer | None = None
        self._fix: tuple[Node, Match] | None = None
        self._pictured: Pose | None = None
        self._sought_at, self._saved_at = 0, self._progress()
        localizer.confined = bool(keeper.saved and keeper.saved.contents.lines)
        localizer.apply_lines()

    @property
    def status(self) -> SiteStatus:
        return SiteStatus(self._keeper.name, self.localized)

    @property
    def keeps_marks(self) -> bool:
        """Whether the file on disk has as many marks as the map."""
        localizer, saved = self._localizer, None if self.unrecognised else self._keeper.saved
        held = len(localizer.lines), len(localizer.semantic_map.named)
        return saved is not None and held == (len(saved.contents.lines), len(saved.contents.places))

    @property
    def has_fix(self) -> bool:
        return self._fix is not None

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        saved_t = clock()
        while self._localizer.current:
            await self._take_picture()
            count = len(self._localizer.mapper.nodes)
            if count - self._sought_at >= (_SEEK_EVERY_NODES if count < 3 * _LEAST_NODES else _SEEK_LATER_NODES):
                await self.seek()
            if self._localizer.follower is None:  # During a mission, the mission decides when to join.
                await self.join()
            if clock() - saved_t > _SAVE_EVERY_S and self._progress() != self._saved_at:
                saved_t = clock()
                await self.save_or_warn()
            await asyncio.sleep(POLL_S)

    async def seek(self) -> None:
        """Try to find the robot on the saved map, with what has been seen so far."""
        nodes = self._localizer.mapper.nodes
        if self.unrecognised and not self._fix and len(nodes) >= _LEAST_NODES:
            await self._find(lambda relocalizer: relocalizer.find(nodes))

    async def locate(self, point: Point) -> None:
        """On an operator's word that the robot is near this point of the saved map."""
        nodes = self._localizer.mapper.nodes
        if self.unrecognised is None:
            raise BadInput("The robot already knows where it is.")
        for _ in range(round(_FIRST_NODE_S / POLL_S) * (not nodes)):
            await asyncio.sleep(POLL_S)
        if nodes:
            await self._find(lambda relocalizer: relocalizer.find_near(nodes, point))
        if not self._fix:
            raise NavmcpError(
                f"What the robot sees does not clearly fit the map within {HINT_M:g} m of that point. "
                "Point again, or turn it round or walk it to a corner with the remote first."
            )
        if self._localizer.follower is None:
            await self.join()

    async def join(self) -> None:
        """Act on a fix, if there is one. It is finished even if the caller is cancelled."""
        if self._fix:
            await asyncio.shield(self._join())

    async def save(self) -> None:
        """Never over a site that has not been recognised."""
        localizer = self._localizer
        async with localizer.mapping:
            marked = localizer.lines or localizer.semantic_map.named or self._keeper.saved
            if self.unrecognised or len(localizer.mapper.nodes) < (1 if marked else _LEAST_NODES):
                return
            self._saved_at = self._progress()
            state = (
                localizer.semantic_map,
                localizer.mapper,
                self._colours,
                list(localizer.lines.values()),
                self.mission,
            )
            await self._parts.lanes.run("localizer", lambda: self._keeper.save(capture(*state)))

    async def save_or_warn(self) -> None:
        try:
            await self.save()
            self.warning = None
        except NavmcpError as error:
            self.warning = f"The site was not saved: {error}"
            _log.warning(self.warning)

    def keep_colours(self) -> None:
        """Call it before the mapper lets go of its nodes."""
        self._colours = colours_of(self._localizer.mapper.nodes, self._colours)

    def _progress(self) -> object:
        return self._localizer.mapper.nodes[-1:], self._localizer.semantic_map.objects.instances

    async def _take_picture(self) -> None:
        state, nodes, last = self._parts.robot.body.state(), self._localizer.mapper.nodes, self._pictured
        if state is None or not nodes or "not_standing" in state.events:
            return
        if (
            last
            and last.distance_to(state.pose.xy) < _PICTURE_M
            and abs(wrap(last.yaw - state.pose.yaw)) < _PICTURE_RAD
        ):
            return
        if (view := await self._parts.lanes.run("camera", self._camera.view)) and self._localizer.current:
            self._pictured = view.pose
            await self._parts.lanes.run("localizer", partial(_colour, nodes[-1], view))

    async def _find(self, find: Callable[[Relocalizer], Match | None]) -> None:
        async with self._localizer.mapping:
            if (site := self.unrecognised) is None:
                return
            lanes, nodes = self._parts.lanes, self._localizer.mapper.nodes
            self._relocalizer = self._relocalizer or await lanes.run(
                "localizer", partial(Relocalizer, site.nodes, site.colours)
            )
            self._sought_at = len(nodes)
            if match := await lanes.run("localizer", partial(find, self._relocalizer)):
                self._fix = nodes[-1], match

    async def _join(self) -> None:
        localizer, semantic_map = self._localizer, self._localizer.semantic_map
        async with localizer.mapping:
            if (site := self.unrecognised) is None or self._fix is None or not localizer.current:
                return
            contents, since_s = site.contents, max(time.time() - site.contents.saved_at, 0.0)

            def recall() -> None:
                semantic_map.objects.recall(
                    replace(one, age_s=(one.age_s or 0.0) + since_s) for one in contents.objects
                )
                semantic_map.signs.recall(contents.signs)
                semantic_map.room_views.recall(site.room_views)
                own = {place.name.casefold() for place in semantic_map.named}
                semantic_map.named += tuple(place for place in contents.places if place.name.casefold() not in own)

            await self._parts.lanes.run("localizer", partial(localizer.mapper.join, site.nodes, *self._fix))
            resumed = self.mission is not None and self.mission == contents.mission
            await localizer.redraw(contents.epoch, replace(site.occupancy, search=0 if resumed else -1), recall)
            localizer.lines |= dict(enumerate(contents.lines, max(localizer.lines, default=0) + 1))
            self.unrecognised = self._relocalizer = self._fix = None
            self._colours, self.localized, localizer.confined = site.colours, True, False
            localizer.apply_lines()
            self._parts.emit(JoinedSite(self._keeper.name))
            _log.info('The robot has recognised the site "%s".', self._keeper.name)


def _colour(node: Node, view: View) -> None:
    node.colours = np.concatenate([node.colours, node.odometry.to_local(coloured_points(view))])
