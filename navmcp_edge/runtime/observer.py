"""Shows the detector each new view, and keeps those with something new in them as keyframes."""

from __future__ import annotations

import asyncio
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.names import object_name
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.household import FURNISHINGS, PRIORS
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.perception import Patches
from navmcp_edge.core.query import ANYTHING
from navmcp_edge.core.recorded_events import Examined, Shown, Sought
from navmcp_edge.core.records import Keyframe, Sighting
from navmcp_edge.core.sensing import View
from navmcp_edge.core.storage import Shot
from navmcp_edge.core.vocabulary import OBJECTS
from navmcp_edge.mapping.coverage import high_points_in_view
from navmcp_edge.mapping.floor import levelled
from navmcp_edge.perception.second_opinion import judge_sightings, worth_judging
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.perception.sightings import Cloud, find_sightings, score_labels
from navmcp_edge.perception.text.placing import tilt_of
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.parts import Parts

KEPT_VIEWS = 200
"""Encoded views kept in memory, at about half a megabyte each, to be scored against later words."""
_NEW_VIEW = (0.9, math.radians(40))
"""Like the next two, the metres and radians by either of which two poses count as apart."""
_SAME_VIEW = (0.25, math.radians(10))
_NEW_GROUND = (1.5, math.radians(50))
_MAX_SOUGHT = 48
_SURE_SCORE = 2.5
"""As a multiple of the detector's threshold."""
_SHOWS_FLOOR_RAD = math.radians(6)
"""A body tilted up further than it sways in walking does not see the floor that a level one covers."""
_POLL_S = 0.1
CAMERA_WAIT_S = 10.0
NO_PICTURE = f"The camera gave no picture for {CAMERA_WAIT_S:.0f} s. Check its cable."


@dataclass(frozen=True, eq=False)
class KeptView:
    t: float
    walked_m: float
    patches: Patches
    cloud: Cloud
    keyframe: str = ""
    motion: Pose | None = None
    """Of the map under it, since its cloud was placed."""

    def placed(self) -> KeptView:
        return replace(self, cloud=self.cloud.moved(self.motion), motion=None) if self.motion else self


def move_views(views: deque[KeptView], shift: MapShift) -> None:
    for index, view in enumerate(views.copy()):
        views[index] = replace(view, motion=shift.at(view.walked_m).compose(view.motion or Pose()))


class Observer:
    def __init__(
        self,
        parts: Parts,
        drive: Drive,
        semantic_map: SemanticMap,
        kept: deque[KeptView],
        evidence: Evidence,
    ) -> None:
        self._parts, self._drive, self._semantic_map, self._kept = parts, drive, semantic_map, kept
        self._evidence = evidence
        semantic_map.objects.sure_score = _SURE_SCORE * parts.detector.threshold
        self._sought: tuple[str, ...] = ()
        self._examined: Pose | None = None
        self.busy = asyncio.Lock()
        self.newest: Cloud | None = None
        self.on_keyframe: Callable[[Keyframe, Cloud], None] = lambda *_: None

    @property
    def _anything(self) -> bool:
        """Whether the question is of whatever may be somewhere, so that the whole vocabulary is looked for."""
        question = self._evidence.question
        return question.is_patrol or any(thing.name == ANYTHING for thing in question.things)

    async def run(self) -> None:
        while True:
            await self._examine_if_moved(_NEW_VIEW)
            await asyncio.sleep(_POLL_S)

    async def catch_up(self) -> None:
        """Return once the present view has been examined."""
        await self._examine_if_moved(_SAME_VIEW)

    async def look(self, *, still: bool = False) -> Keyframe:
        """Examine the present view and keep it, whatever is in it."""
        loop = asyncio.get_running_loop()
        async with self.busy:
            deadline = loop.time() + CAMERA_WAIT_S
            while loop.time() < deadline:
                if keyframe := await self._examine(still=still, reason="close look" if still else "asked for"):
                    return keyframe
                await asyncio.sleep(_POLL_S)
        raise NavmcpError(NO_PICTURE)

    async def look_up(self, up_rad: float, reason: str, *, still: bool) -> tuple[View, Keyframe]:
        """Examine a view with the body tilted. If it will not tilt, the view is level, and records that."""
        async with self.busy:
            async with self._drive.tilted(-up_rad):
                view = await self._steady_view(still=still)
            keyframe = await self.examine(view, still=still, reason=reason)
        assert keyframe is not None
        return view, keyframe

    async def _steady_view(self, *, still: bool) -> View:
        """One exposed after now. The camera's newest may be from when the body still moved, and blurred."""
        clock = asyncio.get_running_loop().time
        steady_t = clock()
        while clock() < steady_t + CAMERA_WAIT_S:
            view = await self._view(still=still)
            if view and view.t >= steady_t:
                return view
            await asyncio.sleep(_POLL_S / 2)
        raise NavmcpError(NO_PICTURE)

    async def seek(self, labels: Sequence[str]) -> None:
        fresh = [label for label in dict.fromkeys(labels) if label not in self._sought]
        if not fresh:
            return
        async with self.busy:
            self._parts.emit(Sought(tuple(fresh)))
            # The first labels come from the question, and are never dropped.
            known = (*self._sought, *fresh)
            self._sought = known if len(known) <= _MAX_SOUGHT else known[:4] + known[4 - _MAX_SOUGHT :]
            fresh = [label for label in fresh if label not in FURNISHINGS]
            if fresh and self._kept:
                found = await self._parts.lanes.run("detector", partial(self._rescore, list(self._kept), fresh))
                await self._parts.lanes.run("evidence", partial(self._hint, found))

    async def _examine_if_moved(self, least: tuple[float, float]) -> None:
        async with self.busy:
            now = self._drive.situation()
            if now and self.is_new(now.pose, least):
                await self._examine()

    async def _examine(self, *, still: bool = False, reason: str | None = None) -> Keyframe | None:
        view = await self._view(still=still)
        return await self.examine(view, still=still, reason=reason) if view else None

    async def _view(self, *, still: bool) -> View | None:
        view = await self._parts.lanes.run("camera", partial(self._parts.robot.camera.view, still=still))
        return view and view.moved(self._drive.frame)

    def is_new(self, pose: Pose, least: tuple[float, float] = _NEW_VIEW) -> bool:
        """Whether a view from there is worth the detector's time."""
        return self._examined is None or _apart(pose, self._examined, least)

    async def examine(self, view: View, *, still: bool = False, reason: str | None = None) -> Keyframe | None:
        """Show the detector a view, one at a time. With a `reason` it is kept, whatever is in it."""
        lanes, evidence, objects = self._parts.lanes, self._evidence, self._semantic_map.objects
        t, self._examined, asked = evidence.now(), view.pose, reason or ""
        kept, found = await lanes.run("detector", partial(self._detect, view, self._drive.walked_m))
        sightings, news = await lanes.run("evidence", partial(self._identify, found))
        chosen = [
            worth_judging(objects, sighting, self._sought, is_news=new > 0, close_look=bool(reason))
            or (self._anything and (new > 0 or bool(reason)) and objects.crops_judged(sighting.instance) < 2)
            for sighting, new in zip(sightings, news, strict=True)
        ]
        if any(chosen):
            judge = partial(judge_sightings, self._parts.classifier, view.rgb, kept.cloud, sightings, chosen)
            sightings = await lanes.run("detector", judge)
        reason = reason or self._what_is_new(view.pose, sightings, news)
        keyframe = None
        if reason:
            keyframe = await evidence.add_keyframe(
                Shot(t, view.pose, self._semantic_map.epoch, view.rgb, reason, sightings)
            )
            sightings = evidence.sightings[keyframe.id]
            self.on_keyframe(keyframe, kept.cloud)
        await lanes.run("evidence", partial(objects.absorb, view.t, sightings, kept.cloud))
        examined = Examined(t, kept.walked_m, asked, keyframe.id if keyframe else "", sightings)
        await lanes.run("map", partial(self._cover, Shown(view, still, examined)))
        self._kept.append(replace(kept, keyframe=examined.keyframe))
        self.newest = kept.cloud
        return keyframe

    def _cover(self, shown: Shown) -> None:
        occupancy = self._semantic_map.occupancy
        if self._is_level(shown.view):
            occupancy.mark_examined(shown.view.pose)
        if occupancy.reach.look_up:
            occupancy.mark_examined_high(high_points_in_view(shown.view, occupancy.reach.range_m))
        self._parts.emit(shown)  # From the map's lane, so that it keeps its place among the scans.

    def _is_level(self, view: View) -> bool:
        return tilt_of(view, self._parts.robot.profile) < _SHOWS_FLOOR_RAD

    def _room_furniture(self) -> list[str]:
        """What would tell a room that the mission has named."""
        rooms = self._semantic_map.room_views.sought
        return [name for name, prior in PRIORS.items() if not prior.rooms.keys().isdisjoint(rooms)]

    def _what_is_new(self, pose: Pose, sightings: Sequence[Sighting], news: Sequence[float]) -> str | None:
        if first := [sighting.label for sighting, new in zip(sightings, news, strict=True) if new == 1]:
            return f"first sight of {', '.join(dict.fromkeys(first))}"
        if any(news):
            return "new viewpoint"
        if self._evidence.question.is_patrol:
            return "to compare with the next patrol"
        earlier = (
            keyframe for keyframe in self._evidence.keyframes.values() if keyframe.epoch == self._semantic_map.epoch
        )
        return "new ground" if all(_apart(pose, keyframe.pose, _NEW_GROUND) for keyframe in earlier) else None

    def _detect(self, view: View, walked_m: float) -> tuple[KeptView, list[Sighting]]:
        kept = KeptView(
            view.t, walked_m, self._parts.detector.encode(view.rgb), Cloud.of(levelled(view, self._parts.robot.profile))
        )
        if self._is_level(view):
            self._semantic_map.room_views.see(self._parts.classifier, view.rgb, kept.cloud, walked_m)
        return kept, self._sightings(kept)

    def _sightings(self, kept: KeptView, only_with: Sequence[str] = ()) -> list[Sighting]:
        detector, others = self._parts.detector, map(object_name, OBJECTS) if self._anything else ()
        labels = list(dict.fromkeys([*FURNISHINGS, *self._sought, *self._room_furniture(), *others]))
        if only_with and score_labels(detector, kept.patches, only_with).max() < detector.threshold:
            return []
        kept = kept.placed()
        scores = score_labels(detector, kept.patches, labels)
        found = find_sightings(kept.patches, scores, labels, self._sought, detector.threshold, kept.cloud)
        return [replace(s, walked_m=kept.walked_m) for s in found if not only_with or s.label in only_with]

    def _identify(self, found: Sequence[Sighting]) -> tuple[tuple[Sighting, ...], list[float]]:
        sightings = tuple(self._semantic_map.objects.identify(found))
        return sightings, [self._semantic_map.objects.news(sighting) for sighting in sightings]

    def _rescore(self, views: Sequence[KeptView], labels: Sequence[str]) -> list[tuple[float, list[Sighting]]]:
        return [(view.t, found) for view in views if (found := self._sightings(view, labels))]

    def _hint(self, found: Sequence[tuple[float, list[Sighting]]]) -> None:
        for t, sightings in found:
            self._semantic_map.objects.hint(t, sightings)


def _apart(one: Pose, other: Pose, least: tuple[float, float]) -> bool:
    return one.distance_to(other.xy) >= least[0] or abs(wrap(one.yaw - other.yaw)) >= least[1]
