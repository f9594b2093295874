"""A patrol: walk the round, and compare what was seen with the last one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.core.errors import StorageError
from navmcp_edge.core.geometry import Point, Pose, wrap
from navmcp_edge.core.intent import STEP_S, Intent
from navmcp_edge.core.patrol import Baseline, DepthView, Item, PatrolReport
from navmcp_edge.core.records import COVERED, UNNAMED, Answer, Citation, Keyframe, ToolCall, Turn, is_room
from navmcp_edge.core.route import Leg, Route
from navmcp_edge.core.sensing import Image
from navmcp_edge.perception.depth_views import depth_view, without_passers_by
from navmcp_edge.perception.differences import differences
from navmcp_edge.perception.inventory import PERSON, Namer, changes_and_inventory, distinct_objects
from navmcp_edge.perception.semantic_map import MapSnapshot
from navmcp_edge.perception.sightings import Cloud
from navmcp_edge.runtime.mission_robot import MissionRobot
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.sites.visit import NotLocalized

NAME = "patrol"
MAX_VIEWS = 1500
_SEEK_S = 90.0
_SAME_VIEW = (1.5, 0.8)
"""An older view is kept only if the new patrol has none within both these metres and these radians of it."""
_MAX_CITED, _MAX_SAID = 8, 12


class Patroller:
    def __init__(self, parts: Parts, robot: MissionRobot, evidence: Evidence) -> None:
        self._parts, self._robot, self._evidence = parts, robot, evidence
        self._views: list[DepthView] = []
        self._resumed = bool(evidence.keyframes)
        robot.observer.on_keyframe = self._keep

    async def run(self) -> tuple[Answer, PatrolReport]:
        parts, robot, evidence = self._parts, self._robot, self._evidence
        assert robot.visit is not None
        site, started_s = robot.visit.status.name, evidence.now()
        if self._resumed:  # The depth views from before the restart are lost, so look at everything again.
            await robot.forget_examined()
        route, walked_m = Route((Leg("tour", "going round every room"),)), 0.0
        # Walk on, as it may recognise the next room. On a site with keep-out lines it has already refused to.
        if robot.visit.unrecognised:
            walked_m = (await robot.travel(Intent(NAME, round(_SEEK_S / STEP_S), route=route))).path_m
            await robot.visit.seek()
            await robot.visit.join()
        if robot.visit.unrecognised:
            raise NotLocalized(site, "its rooms are")
        baseline = await parts.lanes.run("ledger", partial(parts.ledger.baseline, site, evidence.epoch))
        steps = round(evidence.time_left_s / STEP_S)
        trip = await robot.travel(Intent(NAME, steps, route=route, find_all=baseline is None))
        snapshot = await robot.commit_findings()
        views = [replace(view, keyframe=evidence.keyframes[view.keyframe.id]) for view in self._views]
        report, kept = await parts.lanes.run("detector", partial(self._compare, baseline, views, snapshot))
        report = await parts.lanes.run(
            "ledger", partial(parts.ledger.put_patrol, evidence.mission, site, evidence.epoch, report, kept)
        )
        result = {"stop_reason": trip.done.reason, "path_m": round(walked_m + trip.path_m, 1)}
        await evidence.add_turn(Turn(evidence.turn, NAME, ToolCall(NAME, {}), result, started_s, evidence.now()))
        why = "time ran out" if trip.done.reason == "budget" else trip.obstruction
        return self._answer(report, why), report

    def _keep(self, keyframe: Keyframe, cloud: Cloud) -> None:
        people = [seen.box for seen in self._evidence.sightings[keyframe.id] if seen.label == PERSON]
        self._views.append(depth_view(keyframe, cloud, people))

    def _compare(
        self, baseline: Baseline | None, views: Sequence[DepthView], snapshot: MapSnapshot
    ) -> tuple[PatrolReport, list[DepthView]]:
        def place_at(point: Point, seen_from: Point) -> str:
            room = snapshot.plan.room_at(point, seen_from)
            return snapshot.places[room].name if room in snapshot.places else UNNAMED

        views = [without_passers_by(view, snapshot.plan.grid) for view in views]
        now = [
            Item(
                one.id,
                one.label,
                place_at(one.position[:2], one.best.viewpoint.xy),
                one.position,
                one.width_m,
                one.best.keyframe,
                one.best.box,
            )
            for one in distinct_objects(snapshot.instances)
        ]
        entered = snapshot.rooms_along(Pose(*point) for point in self._robot.tracer.path)
        missed = tuple(
            place.name
            for place in snapshot.places.values()
            if place.id not in entered and place.coverage < COVERED and is_room(place.name, place.area_m2)
        )
        if baseline is None:
            return PatrolReport(True, (), tuple(now), missed), views[-MAX_VIEWS:]
        namer = Namer(self._parts.classifier, self._picture, place_at)
        gone = namer.name(differences(baseline.views, views), baseline.inventory, now)
        come = namer.name(differences(views, baseline.views), now, baseline.inventory)
        changes, inventory = changes_and_inventory(gone, come, baseline.inventory, now)
        older = [old for old in baseline.views if not any(_alike(old, view) for view in views)]
        return PatrolReport(False, tuple(changes), tuple(inventory), missed), [*older, *views][-MAX_VIEWS:]

    def _picture(self, keyframe: Keyframe) -> Image | None:
        with suppress(StorageError):
            return self._parts.ledger.picture(keyframe)
        return None

    def _answer(self, report: PatrolReport, why: str | None) -> Answer:
        count, rooms = len(report.changes), [place for place in self._evidence.places if place.keyframes]
        if report.first:
            text = f"This was the first patrol. The inventory has {len(report.inventory)} objects."
        elif count:
            said = "; ".join(change.in_words() for change in report.changes[:_MAX_SAID])
            text = (
                f"{count} change{'s' * (count > 1)} since the last patrol: {said}{'; and more' * (count > _MAX_SAID)}."
            )
        else:
            text = "I found no change since the last patrol."
        if report.not_entered:
            text += f" I did not get into: {', '.join(report.not_entered)}{f' ({why})' if why else ''}."
        elif why:
            text += f" Some of it may be unseen: {why}."
        cited = [change.after for change in report.changes]
        cited = cited or [Citation(self._evidence.keyframes[room.keyframes[0]], room.name) for room in rooms]
        return Answer(text, None, tuple(cited[:_MAX_CITED]), supported=True, basis="measured")


def _alike(one: DepthView, other: DepthView) -> bool:
    here, there = one.keyframe.pose, other.keyframe.pose
    return here.distance_to(there.xy) < _SAME_VIEW[0] and abs(wrap(here.yaw - there.yaw)) < _SAME_VIEW[1]
