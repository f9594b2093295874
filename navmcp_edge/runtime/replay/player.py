"""Feeds recorded frames to the same map, detector and summarizer that a live robot feeds."""

from __future__ import annotations

import asyncio
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core import recorded_events
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.records import Keyframe, Sighting
from navmcp_edge.core.result import Brief
from navmcp_edge.core.sensing import DepthFrame, View
from navmcp_edge.core.storage import Ledger
from navmcp_edge.core.text_query import NEAREST_SETTLED
from navmcp_edge.mapping.range_scan import scan_depth
from navmcp_edge.perception.semantic_map import Atlas, Chart
from navmcp_edge.perception.sightings import overlap
from navmcp_edge.runtime.observer import KEPT_VIEWS, KeptView
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.replay.robot import Bygone, BygoneDrive, BygoneScout

_SAME_OBJECT_M = 0.5
_SAME_SCORE, _SAME_PLACE_M = 0.01, 0.01
_RECENT = 16
"""Frames and charts are named by a later cue, but never much later."""


class Player:
    """Knows how to do each thing that a cue says was done. Which of them to do is its callers' choice."""

    scout: BygoneScout
    evidence: Evidence

    def __init__(self, parts: Parts, bygone: Bygone, report: Callable[[str], None]) -> None:
        self._parts, self.bygone, self.report = parts, bygone, report
        self.drive = BygoneDrive(bygone, parts.lanes)
        self.atlas: Atlas | None = None
        self.now_s = self.from_m = 0.0
        """Mission time, and how far the robot had walked when that was 0."""
        self.keyframes: dict[str, str] = {}
        """From their ids in the recording to their ids now."""
        self.views = self.views_differing = 0
        self._kept: deque[KeptView] = deque(maxlen=KEPT_VIEWS)
        self._frames: deque[DepthFrame] = deque(maxlen=_RECENT)
        self._charts: deque[Chart] = deque(maxlen=_RECENT)
        self._still: View | None = None

    def open(self, brief: Brief, ledger: Ledger) -> None:
        """Begin a mission, whose evidence goes into `ledger`."""
        self.now_s, self.from_m, self.keyframes = 0.0, self.bygone.walked_m, {}
        self.views = self.views_differing = 0
        self.evidence = Evidence(ledger.open_mission(brief), brief, ledger, self._parts.lanes, lambda: self.now_s)

    def enter(self, epoch: str, start: Pose) -> None:
        """Have the open mission gather evidence in this odometry frame, on its map so far if there is one."""
        atlas = self.map_of(epoch)
        atlas.begin_mission()
        self.bygone.epoch, self.bygone.pose, self.evidence.epoch = epoch, start, epoch
        self.scout = BygoneScout(self._parts, self.drive, atlas, self._kept, self.evidence, self.report)

    def map_of(self, epoch: str) -> Atlas:
        if self.atlas is None or self.atlas.epoch != epoch:
            self._kept.clear()
            self.atlas = Atlas(self._parts.robot.profile, epoch, self._parts.ledger.last_instance() + 1)
        return self.atlas

    async def follow(self, cue: recorded_events.Cue) -> None:
        """Keep up with where the robot is, and with the map that it made."""
        await asyncio.sleep(0)  # So that Ctrl-C is heard.
        match cue:
            case recorded_events.Ticked(state, walked_m):
                self.bygone.walked_m = walked_m
                if state and state.epoch == self.bygone.epoch:
                    self.bygone.pose = state.pose
            case recorded_events.Sensed(frame):
                self._frames.append(frame)
            case recorded_events.Mapped(frame_t, traces):
                for frame in (frame for frame in self._frames if frame.t == frame_t):
                    self.integrate(frame, traces)

    def integrate(self, frame: DepthFrame, traces: tuple[tuple[float, float], ...] = ()) -> None:
        if self.atlas:
            self.atlas.map.integrate(replace(scan_depth(frame, self._parts.robot.profile), traces=traces))

    def chart(self, cue: recorded_events.Charted) -> None:
        if self.atlas:
            self._charts.append(self.atlas.chart(cue.pose, cue.avoid_rooms))

    async def repeat(self, cue: recorded_events.Cue) -> None:
        """Do a step of perception again. One about a keyframe or an object that this replay lacks is passed over."""
        narrator = self.scout.narrator
        match cue:
            case recorded_events.Sought(labels):
                await self.scout.seek(labels)
            case recorded_events.Shown(_, _, recorded_events.Examined() as examined):
                self.now_s, self.bygone.walked_m = examined.mission_s, examined.walked_m
                self._compare(examined, await self.examine(cue, examined.asked))
            case recorded_events.SoughtPlaces(names):
                self.scout.reader.seek(names)
            case recorded_events.Deciphered(keyframe, walked_m) if keyframe in self.keyframes and self._still:
                await self.scout.reader.decipher(self._still, self.keyframes[keyframe], walked_m)
            case recorded_events.Captioned(keyframe) if keyframe in self.keyframes:
                await narrator.caption(self.keyframes[keyframe])
            case recorded_events.Inspected(label, position, attributes) if self.atlas:
                alike = {
                    i.id: math.dist(i.position, position) for i in self.atlas.objects.instances if i.label == label
                }
                if alike and min(alike.values()) < _SAME_OBJECT_M:
                    await narrator.inspect(min(alike, key=alike.__getitem__), attributes)
            case recorded_events.Asked(keyframe, queries, of) if keyframe in self.keyframes:
                now = of and _counterpart(of, self.evidence.sightings[self.keyframes[keyframe]])
                if now or not of:
                    await narrator.read(self.keyframes[keyframe], queries, now)
            case recorded_events.Committed(pose):
                if chart := next((chart for chart in reversed(self._charts) if chart.pose == pose), None):
                    await self.scout.commit(chart)
            case recorded_events.Returned(_, {"picture": keyframe}) if keyframe in self.keyframes:
                self.evidence.shown.add(self.keyframes[keyframe])
            case recorded_events.Returned(_, result) if NEAREST_SETTLED in result:
                self.evidence.nearest_settled.add(result[NEAREST_SETTLED])

    async def examine(self, shown: recorded_events.Shown, reason: str) -> Keyframe | None:
        self.views += 1
        self._still = shown.view if shown.still else self._still
        return await self.scout.observer.examine(shown.view, still=shown.still, reason=reason or None)

    def _compare(self, then: recorded_events.Examined, keyframe: Keyframe | None) -> None:
        if then.keyframe and keyframe:
            self.keyframes[then.keyframe] = keyframe.id
            now = self.evidence.sightings[keyframe.id]
            self.views_differing += len(now) != len(then.sightings) or not all(map(_alike, now, then.sightings))
        else:
            self.views_differing += bool(then.keyframe or keyframe)


def _alike(one: Sighting, other: Sighting) -> bool:
    near = math.dist(one.position, other.position) < _SAME_PLACE_M
    return one.label == other.label and near and abs(one.score - other.score) < _SAME_SCORE


def _counterpart(then: Sighting, now: Sequence[Sighting]) -> Sighting | None:
    shared = {sighting: overlap(sighting.box, then.box)[0] for sighting in now if sighting.label == then.label}
    return max((sighting for sighting in shared if shared[sighting]), key=shared.__getitem__, default=None)
