"""Feeds recorded frames to the same map, detector and summarizer that a live robot feeds."""

from __future__ import annotations

import asyncio
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from navmcp_edge.agent.evidence import CORRECTIONS, RESTATED, Evidence, keyframe_in
from navmcp_edge.agent.restating import query_from
from navmcp_edge.core import recorded_events
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.records import Keyframe, Sighting
from navmcp_edge.core.result import Brief
from navmcp_edge.core.sensing import DepthFrame, View
from navmcp_edge.core.storage import Ledger
from navmcp_edge.core.text_query import NEAREST_SETTLED
from navmcp_edge.mapping.range_scan import scan_depth
from navmcp_edge.perception.semantic_map import MapSnapshot, SemanticMap
from navmcp_edge.perception.sightings import overlap
from navmcp_edge.runtime.observer import KEPT_VIEWS, KeptView, move_views
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.replay.robot import ReplayDrive, ReplayMissionRobot, ReplayRobot

_SAME_OBJECT_M = 0.5
_SAME_SCORE, _SAME_PLACE_M = 0.01, 0.01
_RECENT = 16
"""Frames and snapshots are named by a later event, but never much later."""


class Player:
    """Knows how to do each thing that an event says was done. Which of them to do is its callers' choice."""

    robot: ReplayMissionRobot
    evidence: Evidence

    def __init__(self, parts: Parts, replay_robot: ReplayRobot, report: Callable[[str], None]) -> None:
        self._parts, self.replay_robot, self.report = parts, replay_robot, report
        self.drive = ReplayDrive(replay_robot, parts.lanes)
        self.semantic_map: SemanticMap | None = None
        self.now_s = self.from_m = 0.0
        """Mission time, and how far the robot had walked when that was 0."""
        self.keyframes: dict[str, str] = {}
        """From their ids in the recording to their ids now."""
        self.views = self.views_differing = 0
        self._kept: deque[KeptView] = deque(maxlen=KEPT_VIEWS)
        self._frames: deque[DepthFrame] = deque(maxlen=_RECENT)
        self._snapshots: deque[MapSnapshot] = deque(maxlen=_RECENT)
        self._still: View | None = None
        self._following: ReplayMissionRobot | None = None

    def open(self, brief: Brief, ledger: Ledger) -> None:
        """Begin a mission, whose evidence goes into `ledger`."""
        self.now_s, self.from_m, self.keyframes = 0.0, self.replay_robot.walked_m, {}
        self.views = self.views_differing = 0
        self.evidence = Evidence(ledger.open_mission(brief), brief, ledger, self._parts.lanes, lambda: self.now_s)

    def enter(self, epoch: str, start: Pose) -> None:
        """Have the open mission gather evidence in this odometry frame, on its map so far if there is one."""
        semantic_map = self.map_of(epoch)
        semantic_map.begin_mission()
        self.replay_robot.epoch, self.evidence.epoch = epoch, epoch
        self.replay_robot.pose = self.drive.frame.relative(start)
        self.robot = self._following = ReplayMissionRobot(
            self._parts, self.drive, semantic_map, self._kept, self.evidence, self.report
        )

    def map_of(self, epoch: str) -> SemanticMap:
        if self.semantic_map is None or self.semantic_map.epoch != epoch:
            self._kept.clear()
            self.drive.frame, self._following = Pose(), None
            self.semantic_map = SemanticMap(self._parts.robot.profile, epoch, self._parts.ledger.last_instance() + 1)
        return self.semantic_map

    async def follow(self, event: recorded_events.RecordedEvent) -> None:
        """Keep up with where the robot is, and with the map that it made."""
        await asyncio.sleep(0)  # So that Ctrl-C is heard.
        match event:
            case recorded_events.Ticked(state, walked_m):
                self.replay_robot.walked_m = walked_m
                if state and state.epoch == self.replay_robot.epoch:
                    self.replay_robot.pose = state.pose
            case recorded_events.Sensed(frame):
                self._frames.append(frame)
            case recorded_events.Mapped(frame_t, traces, walked_m, origin) if self.semantic_map:
                self.drive.frame = self.semantic_map.frame = origin
                for frame in (frame for frame in self._frames if frame.t == frame_t):
                    self.integrate(frame, walked_m, traces)
            case recorded_events.Shifted(shift, origin) if self.semantic_map:
                shift, self.drive.frame = replace(shift, epoch=self.semantic_map.epoch), origin
                self.semantic_map.redraw(shift, origin)()
                move_views(self._kept, shift)
                if self._following:
                    await self._following.move(shift)

    def integrate(self, frame: DepthFrame, walked_m: float, traces: tuple[tuple[float, float], ...] = ()) -> None:
        if self.semantic_map:
            scan = scan_depth(frame, self._parts.robot.profile)
            self.semantic_map.integrate(replace(scan, traces=traces, walked_m=walked_m))

    def snapshot(self, event: recorded_events.Charted) -> None:
        if self.semantic_map:
            self._snapshots.append(self.semantic_map.snapshot(event.pose, event.avoid_rooms, walking=event.walking))

    async def repeat(self, event: recorded_events.RecordedEvent) -> None:
        """Do a step of perception again. One about a keyframe or an object that this replay lacks is passed over."""
        match event:
            case recorded_events.Sought(labels):
                await self.robot.seek(labels)
            case recorded_events.Shown(_, _, recorded_events.Examined() as examined):
                self.now_s, self.replay_robot.walked_m = examined.mission_s, examined.walked_m
                self._compare(examined, await self.examine(event, examined.asked))
            case recorded_events.SoughtPlaces(names):
                self.robot.reader.seek(names)
            case recorded_events.Deciphered(keyframe, walked_m) if keyframe in self.keyframes and self._still:
                await self.robot.reader.decipher(self._still, self.keyframes[keyframe], walked_m)
            case recorded_events.Captioned(keyframe) if keyframe in self.keyframes:
                await self.robot.summarizer_worker.caption(self.keyframes[keyframe])
            case recorded_events.Inspected(label, position, attributes) if self.semantic_map:
                alike = {
                    i.id: math.dist(i.position, position)
                    for i in self.semantic_map.objects.instances
                    if i.label == label
                }
                if alike and min(alike.values()) < _SAME_OBJECT_M:
                    await self.robot.inspector.inspect(min(alike, key=alike.__getitem__), attributes)
            case recorded_events.Asked(keyframe, queries, of) if keyframe in self.keyframes:
                now = of and _counterpart(of, self.evidence.sightings[self.keyframes[keyframe]])
                if now or not of:
                    await self.robot.detail_reader.read(self.keyframes[keyframe], queries, now)
            case recorded_events.Marked(keyframe, box, label) if keyframe in self.keyframes:
                await self.robot.corrector.mark(self.keyframes[keyframe], box, label)
            case recorded_events.Dismissed(label, position):
                await self.robot.corrector.dismiss(label, position)
            case recorded_events.RoomNamed(name, point):
                self.robot.corrector.name_room(name, point)
            case recorded_events.Returned(_, result) if any(key in result for key in CORRECTIONS):
                self.evidence.take_correction(result)
                if RESTATED in result:
                    self.evidence.restate(query_from(result[RESTATED]))
            case recorded_events.Committed(pose):
                if snapshot := next(
                    (snapshot for snapshot in reversed(self._snapshots) if snapshot.pose == pose), None
                ):
                    await self.robot.commit(snapshot)
            case recorded_events.Returned(_, {"picture": picture}) if keyframe_in(picture) in self.keyframes:
                self.evidence.shown.add(self.keyframes[keyframe_in(picture)])
            case recorded_events.Returned(_, result) if NEAREST_SETTLED in result:
                self.evidence.nearest_settled.add(result[NEAREST_SETTLED])

    async def examine(self, shown: recorded_events.Shown, reason: str) -> Keyframe | None:
        self.views += 1
        self._still = shown.view if shown.still else self._still
        return await self.robot.observer.examine(shown.view, still=shown.still, reason=reason or None)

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
