"""Carries out the agent's intents: steps the executor, and keeps the evidence up to date with what is seen."""

from __future__ import annotations

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from navmcp_edge.agent.descriptions import labels_asked, names_asked, rooms_asked, things_asked
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.agent.language.names import is_known
from navmcp_edge.control.controller import DISARMED, ODOMETRY_RESET
from navmcp_edge.core.geometry import Point
from navmcp_edge.core.intent import STEP_S, Done, Exit, Intent, Look, Trip
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.motion import Situation, Waypoints
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.policy import PolicyLost
from navmcp_edge.core.recorded_events import Committed
from navmcp_edge.core.records import Instance, Keyframe, Reading, Sighting
from navmcp_edge.core.route import Leg, Route
from navmcp_edge.core.sensing import Box, Image
from navmcp_edge.core.targets import ObjectTarget
from navmcp_edge.perception.kinship import kinship
from navmcp_edge.perception.map_picture import draw_map
from navmcp_edge.perception.outlines import outline
from navmcp_edge.perception.reach import reach_for
from navmcp_edge.perception.semantic_map import MapSnapshot, SemanticMap
from navmcp_edge.runtime.active_map import ActiveMap
from navmcp_edge.runtime.corrector import Corrector
from navmcp_edge.runtime.detail_reader import DetailReader
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.inspector import Inspector
from navmcp_edge.runtime.observer import KeptView, Observer
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.pilot import pilot, suits_policy
from navmcp_edge.runtime.reader import Reader
from navmcp_edge.runtime.sites.visit import NotLocalized
from navmcp_edge.runtime.summarizer_worker import SummarizerWorker
from navmcp_edge.runtime.tracer import Tracer

_EXECUTOR_PERIOD_S = 0.1
_COMMIT_EVERY_S = 5.0
_SETTLE_S = 1.5
_AT_REST = 0.02
_SAME_EXIT_M = 0.6
_GO_BACK_S = 600.0
_LOOK_ROUND_S = 25.0


class Halted(Exception):
    """The robot has been disarmed. The message is the reason."""


class MissionRobot:
    def __init__(
        self,
        parts: Parts,
        drive: Drive,
        semantic_map: SemanticMap,
        kept: deque[KeptView],
        evidence: Evidence,
        report: Callable[[str], None],
        active_map: ActiveMap | None = None,
    ) -> None:
        """A replay has no `active_map`."""
        self.visit = active_map.visit if active_map else None
        self._lanes, self._camera, self._policy = parts.lanes, parts.robot.camera, parts.policy
        self._drive, self._semantic_map, self._evidence, self._report = drive, semantic_map, evidence, report
        self._limits = parts.settings.mission
        self._policy_fresh, self._emit, self._classifier = False, parts.emit, parts.classifier
        self.start = self._situation(armed=False).pose
        self._executor = parts.executor(semantic_map, self.start)
        self.detail_reader = DetailReader(parts, evidence)
        self.summarizer_worker = SummarizerWorker(parts, evidence, self.detail_reader)
        self.inspector = Inspector(parts, semantic_map.objects, evidence, self.detail_reader)
        self.observer = Observer(parts, drive, semantic_map, kept, evidence)
        self.reader = Reader(parts, drive, semantic_map, self.observer, evidence)
        self.corrector = Corrector(parts, semantic_map, kept, evidence)
        self._exits: list[Exit] = []
        semantic_map.signs.start = self.start
        semantic_map.asked_at = None if evidence.keyframes else self.start.xy  # A restart loses the start.
        semantic_map.room_views.seek(rooms_asked(evidence.question))
        semantic_map.occupancy.reach = reach_for(things_asked(evidence.question))
        self.tracer = Tracer(parts, drive, semantic_map, evidence, active_map.localizer if active_map else None)
        self.snapshot: MapSnapshot | None = None
        self.walk_until_s = evidence.brief.time_limit_s
        """The mission time at which any walk is cut short."""
        self._committing = asyncio.Lock()
        self._walking = False

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        async with self.observer.busy, self._committing:
            yield

    async def move(self, shift: MapShift) -> None:
        """Move the mission's positions with a corrected map.

        On recognising a site, restore the objects that this mission saw there before a restart.
        """
        evidence, semantic_map = self._evidence, self._semantic_map
        self.start = shift.pose(self.start)
        self.tracer.move(shift)
        if shift.epoch != evidence.epoch:
            self._exits, self.snapshot = [], None
            earlier = [instance for instance in evidence.instances.values() if instance.epoch == shift.epoch]
            await self._lanes.run("evidence", partial(semantic_map.objects.recall, earlier))
            self._report("recognised the site")
        await self._lanes.run("executor", partial(self._executor.move, shift))
        await evidence.move(shift)

    async def find_itself(self) -> None:
        """On a site that it has yet to recognise, look all round first. Raises `NotLocalized` if it cannot go on."""
        visit, evidence = self.visit, self._evidence
        if visit is None or (site := visit.unrecognised) is None:
            return
        self._report("finding where I am")
        try:
            await self._pursue(
                Intent("look all round", 0, look_round=True), min(evidence.now() + _LOOK_ROUND_S, self.walk_until_s)
            )
        finally:
            self._drive.halt()
        await self._settle()
        await visit.seek()
        await visit.join()
        if visit.unrecognised:
            question, saved = evidence.question, site.contents.places
            if site.contents.lines or PlaceNames(saved).mask(question.text) != question.text:
                raise NotLocalized(
                    visit.status.name, "its keep-out lines are" if site.contents.lines else "that place is"
                )
            evidence.question = replace(
                question, named_places=tuple(p for p in question.named_places if p not in saved)
            )
            self._report("this is not clearly the saved site, so I am treating it as new")
        await self.commit_findings()

    async def seek(self, labels: Sequence[str]) -> None:
        await self.observer.seek(labels)

    async def relate(self, names: Sequence[str]) -> None:
        kinships = self._evidence.kinships
        for name in names:
            if name and name not in kinships and not is_known(name):
                kinships[name] = await self._lanes.run("detector", partial(kinship, self._classifier, name))

    async def seek_what_is_asked(self) -> None:
        question, occupancy = self._evidence.question, self._semantic_map.occupancy
        if question.query != self._evidence.brief.question.query:
            self._semantic_map.signs.seek(question.places)
            self._semantic_map.room_views.seek(rooms_asked(question))
            if (reach := reach_for(things_asked(question))) != occupancy.reach:
                # The new subject needs looks from another range or height, so coverage starts again.
                occupancy.reach = reach
                await self.forget_examined()
            await self.commit_findings()
        await self.relate(names_asked(question))
        await self.seek(labels_asked(self._evidence))

    async def forget_examined(self) -> None:
        await self._lanes.run("map", self._semantic_map.occupancy.forget_examined)

    async def travel(self, intent: Intent) -> Trip:
        evidence, from_m = self._evidence, self._drive.walked_m
        before, left_from = len(evidence.keyframes), self._drive.frame.relative(self._situation().pose)
        self.reader.seek(intent.places)
        steps = min(intent.steps, self._limits.max_call_steps or intent.steps)
        until_s = min(evidence.now() + steps * STEP_S, self.walk_until_s)
        try:
            self._walking = True
            done = await self._let_policy_steer(intent, until_s) or await self._pursue(intent, until_s)
        finally:
            self._walking = False
            self._drive.halt()
        await self._settle()
        await self.observer.catch_up()
        snapshot = await self.commit_findings()
        keyframes = list(evidence.keyframes.values())[before:]
        poses = [self._drive.frame.compose(left_from), *(keyframe.pose for keyframe in keyframes), snapshot.pose]
        rooms = await self._lanes.run("evidence", partial(snapshot.rooms_along, poses))
        trip = Trip(done, self._drive.walked_m - from_m, snapshot.pose, tuple(k.id for k in keyframes), rooms)
        if not intent.nudge:
            trip = replace(trip, obstruction=self._executor.obstruction)
            await self._describe(trip)
        return trip

    async def go_back(self) -> None:
        """Walk to where the mission began. Disarming the robot ends the walk."""
        with suppress(Halted):
            try:
                intent = Intent("go back", 0, route=Route((Leg("return_to_start", "going back to the start"),)))
                done = await self._pursue(intent, self._evidence.now() + _GO_BACK_S, looking=False)
                self._report("back at the start" if done.reason == "arrived" else "could not get back to the start")
            finally:
                self._drive.halt()
            await self._settle()

    async def look(self, *, still: bool = False) -> Keyframe:
        await self._settle()
        keyframe = await self.observer.look(still=still)
        await self.commit_findings()
        return keyframe

    async def look_up(self, up_rad: float) -> Keyframe:
        await self._settle()
        _, keyframe = await self.observer.look_up(up_rad, "looking up", still=True)
        await self.commit_findings()
        return keyframe

    async def mark(self, keyframe: str, box: Box, label: str) -> Sighting | None:
        sighting = await self.corrector.mark(keyframe, box, label)
        await self.commit_findings()
        return sighting

    async def dismiss(self, instance: Instance) -> None:
        await self.corrector.dismiss(instance.label, instance.position)
        await self.commit_findings()

    async def name_room(self, name: str, room: int | None) -> int | None:
        snapshot = await self.commit_findings()
        if (mapped := snapshot.plan.room(number) if (number := room or snapshot.here) else None) is None:
            return None
        self.corrector.name_room(name, point := mapped.centre if room else snapshot.pose.xy)
        return (await self.commit_findings()).plan.room_at(point)

    def point_in(self, keyframe: str, across: float, down: float) -> Point | None:
        return self.corrector.point_in(keyframe, across, down)

    async def draw_map(self) -> Image:
        return await self._lanes.run("evidence", partial(draw_map, await self.commit_findings(), self.exits()))

    async def read(self, keyframe: str, queries: Sequence[VisualQuestion], of: Sighting | None = None) -> list[Reading]:
        return await self.detail_reader.read(keyframe, queries, of)

    async def outline(self, sighting: Sighting) -> list[tuple[float, float]]:
        cloud = self.observer.newest
        return await self._lanes.run("evidence", partial(outline, sighting.box, cloud)) if cloud else []

    async def reset(self) -> None:
        self._policy_fresh = False
        await self._lanes.run("executor", self._executor.reset)

    def exits(self) -> Sequence[Exit]:
        """Each keeps its id for as long as it stays about where it was."""
        numbered: list[Exit] = []
        for way in self.snapshot.exits() if self.snapshot else ():
            alike = (
                old for old in self._exits if old.kind == way.kind and math.dist(old.point, way.point) < _SAME_EXIT_M
            )
            old = next((old for old in alike if all(old.id != taken.id for taken in numbered)), None)
            numbered.append(replace(way, id=old.id if old else f"e{len(self._exits) + 1}"))
            self._exits = [*(other for other in self._exits if other is not old), numbered[-1]]
        return numbered

    def exit_called(self, name: str) -> Exit | None:
        return next((way for way in self._exits if way.id == name), None)

    async def commit_findings(self, *, walking: bool = False) -> MapSnapshot:
        """Put the objects and the rooms, as they now stand, in the ledger."""
        async with self._committing:
            pose = self._situation(armed=False).pose
            snapshot = await self._lanes.run("evidence", partial(self._semantic_map.snapshot, pose, walking=walking))
            await self.commit(snapshot)
            return snapshot

    async def commit(self, snapshot: MapSnapshot) -> None:
        evidence, epoch = self._evidence, self._semantic_map.epoch
        views = [keyframe for keyframe in evidence.keyframes.values() if keyframe.epoch == epoch]
        into = await self._lanes.run("evidence", partial(snapshot.views_into_rooms, views))
        places = [replace(place, keyframes=into.get(room, ())) for room, place in snapshot.places.items()]
        await evidence.put_findings(snapshot.instances, places, epoch, unexplored=snapshot.unexplored)
        await evidence.put_text_detections([seen for sign in snapshot.signs for seen in sign.readings if seen.keyframe])
        self.snapshot = snapshot
        self._emit(Committed(snapshot.pose))

    async def keep_committing(self) -> None:
        """So that a mission cut off in the middle of a long walk loses little."""
        committed = 0
        while True:
            await asyncio.sleep(_COMMIT_EVERY_S)
            if committed != (committed := len(self._evidence.keyframes)):
                await self.commit_findings(walking=self._walking)

    async def _describe(self, trip: Trip) -> None:
        await self.summarizer_worker.caption_rooms(trip.rooms, trip.keyframes, self.walk_until_s)

    async def _let_policy_steer(self, intent: Intent, until_s: float) -> Done | None:
        """None if the executor must take the call instead."""
        if self._policy is None or not suits_policy(intent):
            return None
        try:
            if not self._policy_fresh:
                await self._lanes.run("policy", self._policy.reset)
                self._policy_fresh = True
            done = await pilot(
                self._policy,
                intent.text,
                until_s - self._evidence.now(),
                lanes=self._lanes,
                camera=self._camera,
                drive=self._drive,
                situation=self._situation,
            )
        except PolicyLost as lost:
            if self._limits.strict:
                raise
            self._report(f"going on with the semantic executor: {lost}")
            self._policy_fresh = False
            return None
        finally:
            self._drive.halt()
        return await self._confirm(intent.wanted) if done.reason == "arrived" and intent.wanted else done

    async def _confirm(self, wanted: ObjectTarget) -> Done:
        """A policy's stop is only its opinion that it has arrived."""
        view = await self.look(still=True)
        for sighting in [s for s in self._evidence.sightings[view.id] if s.label in wanted.labels][:2]:
            await self.inspector.inspect(sighting.instance, wanted.attributes)
        found = [instance for instance in wanted.among((await self.commit_findings()).instances) if instance.inspected]
        if not found:
            return Done("stuck", f"the policy stopped, but no {wanted.name} is confirmed there")
        return Done("found", instance=found[0].id)

    async def _pursue(self, intent: Intent, until_s: float, *, looking: bool = True) -> Done:
        await self._lanes.run("executor", partial(self._executor.begin, intent))
        activity = ""
        while self._evidence.now() < until_s:
            if self.visit and self.visit.has_fix and intent.can_restart:
                self._drive.halt()
                await self.visit.join()
                if intent.look_round:
                    return Done("arrived")
                await self._lanes.run("executor", partial(self._executor.begin, intent))
            started_s, frame = self._evidence.now(), self._drive.frame
            step = await self._lanes.run("executor", partial(self._executor.step, self._situation()))
            if isinstance(step, Done):
                return step
            if activity != (activity := self._executor.activity):
                self._report(activity)
            if isinstance(step, Waypoints):
                self._drive.follow(step, frame)
            else:
                self._drive.halt()
            if looking and isinstance(step, Look):
                await self._examine(step)
            await asyncio.sleep(max(0.0, started_s + _EXECUTOR_PERIOD_S - self._evidence.now()))
        return Done("budget", "call again to go on" if until_s < self.walk_until_s else "time is nearly up; answer now")

    async def _examine(self, look: Look) -> None:
        if look.up_rad is not None:
            await self.reader.read(look.up_rad)
            return
        close = look.instance is not None
        if look.tilt_rad:
            await self.observer.look_up(look.tilt_rad, "close look" if close else "looking up", still=close)
        elif close:
            await self._settle()
            await self.observer.look(still=True)
        else:
            await self.observer.catch_up()
        if look.instance is not None:
            await self.inspector.inspect(look.instance, look.attributes)

    async def _settle(self) -> None:
        until_s = self._evidence.now() + _SETTLE_S
        while self._evidence.now() < until_s:
            velocity = self._situation().velocity
            if max(velocity.speed, abs(velocity.wz)) < _AT_REST:
                return
            await asyncio.sleep(_EXECUTOR_PERIOD_S)

    def _situation(self, *, armed: bool = True) -> Situation:
        situation = self._drive.situation()
        if situation is None or self._drive.epoch != self._semantic_map.odometry:
            raise Halted(ODOMETRY_RESET)
        if armed and not self._drive.armed:
            raise Halted(situation.held or DISARMED)
        return situation
