"""What the console shows of the present. Viewers fetch it, so nothing is made for nobody and none is waited for."""

from __future__ import annotations

import asyncio
import io
import itertools
import json
import math
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic

from PIL import Image

from navmcp_edge.core.geometry import Point, Pose
from navmcp_edge.core.marks import Fence
from navmcp_edge.core.records import Json
from navmcp_edge.interfaces.report.drawing import draw
from navmcp_edge.interfaces.report.pages import render
from navmcp_edge.interfaces.report.story import call_in_words
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.perception.sketch import sketch, sketch_of_marks
from navmcp_edge.runtime.drive import TIMING_S
from navmcp_edge.runtime.mission_manager import MissionManager

_FRAME_S, _MAP_S = 0.2, 0.8
_MOST_BUSY = 0.2
"""The share of the time that may go into making frames, or maps, however many people watch."""
_JPEG_QUALITY = 70
_PIXEL_M = 0.02
"""The scale at which the live map's words are kept from running into each other."""
_SHOWN_CALLS = 12
DOING = {
    "navigate_to_object": "looking for the {}",
    "navigate_by_instruction": "on the way: {}",
    "go_to": "walking",
    "reset_navigation": "starting the search afresh",
    "execute_action": "adjusting the view",
    "look_around": "looking round",
    "detect_objects": "looking ahead",
    "detect_objects_360": "looking round",
    "segment": "outlining the {}",
    "estimate_depth": "measuring a distance",
    "zoom_in_object": "looking closely",
    "review_image": "looking at a picture",
    "show_map": "looking at the map",
    "show_walk": "looking back over the walk",
    "restate_question": "rereading the question",
    "mark_object": "marking an object",
    "reject_object": "ruling out an object",
    "name_room": "naming a room",
    "read_text": "reading",
    "analyze_status": "thinking",
    "write_notebook": "taking notes",
    "search_ledger": "checking what it has seen",
    "answer": "checking the answer",
    "refused:": "trying another way",
}
"""A line of progress begins with a tool's name where it tells of a call."""


class Newest:
    """Makes something in a thread when asked, one at a time, and shares it between all who ask while it is fresh."""

    def __init__(self, period_s: float) -> None:
        self._period_s, self._fresh_until = period_s, -math.inf
        self._making: asyncio.Future[bytes | None] | None = None

    async def get(self, make: Callable[[], bytes | None]) -> bytes | None:
        if self._making is None or (self._making.done() and monotonic() >= self._fresh_until):
            self._making = asyncio.ensure_future(self._make(make))
        return await asyncio.shield(self._making)

    def spoil(self) -> None:
        self._fresh_until = -math.inf

    async def _make(self, make: Callable[[], bytes | None]) -> bytes | None:
        began = monotonic()
        made = await asyncio.to_thread(make)
        self._fresh_until = began + max(self._period_s, (monotonic() - began) / _MOST_BUSY)
        return made


class Live:
    def __init__(self, manager: MissionManager) -> None:
        self._manager, self._camera = manager, manager.built.parts.robot.spare_camera()
        self.frames, self.maps = Newest(_FRAME_S), Newest(_MAP_S)

    async def frame(self) -> bytes | None:
        return await self.frames.get(self._jpeg)

    async def map(self) -> bytes | None:
        runtime = self._manager.runtime
        situation, epoch = runtime.drive.situation(), runtime.map_epoch
        semantic_map = runtime.semantic_map if runtime.active_map else None
        robot = runtime.mission.robot if runtime.mission and runtime.mission.evidence.epoch == epoch else None
        pose, path = situation.pose if situation else Pose(), list(robot.tracer.path) if robot else []
        return await self.maps.get(partial(_drawn, epoch, semantic_map, pose, path, runtime.drive.fences()))

    async def site_map(self) -> bytes | None:
        """The site as it was saved, on which an operator shows the robot where it is."""
        keeper = self._manager.built.parts.site
        if keeper is None or keeper.saved is None:
            return None
        return await asyncio.to_thread(_as_svg, "saved", keeper.saved.contents.sketch)

    def state(self) -> Json:
        manager, parts = self._manager, self._manager.built.parts
        drive, marks, now = manager.runtime.drive, manager.marks, manager.built.loop.time()
        situation, body = drive.situation(), parts.settings.robot
        return {
            "epoch": manager.runtime.map_epoch,
            "pose": situation and (situation.pose.x, situation.pose.y, situation.pose.yaw),
            "speed_mps": situation and situation.velocity.speed,
            "held": situation.held if situation and drive.armed else None,
            "body_m": (body.length_m, body.width_m),
            "control": _rhythm(drive.ticks_t, now),
            "depth": _rhythm(drive.scans_t, now),
            "summarizer": getattr(parts.summarizer, "engine", None),
            "planner": parts.settings.planner.kind,
            "executor": parts.settings.mission.executor,
            "progress": self._progress(),
            "lines": [
                {"id": key, "length_m": math.dist(line.start, line.end), "margin_m": fence.margin_m}
                for (key, line), fence in zip(marks.lines.items(), drive.fences(), strict=False)
            ],
            "places": [
                {"id": key, "name": place.name, "at": place.point, "is_room": place.is_room}
                for key, place in marks.places.items()
            ],
            "lost": marks.lost.model_dump(),
        }

    def _progress(self) -> Json | None:
        """Of the mission in hand, or the latest."""
        if not self._manager.jobs or (mission := self._manager.runtime.mission) is None:
            return None
        job, evidence = self._manager.jobs[-1], mission.evidence
        if job.id != evidence.mission:
            return None
        result = job.result.result() if job.result.done() else None
        calls = [
            {"t": turn.started_s} | call_in_words(turn.call.tool, turn.call.arguments, turn.result)
            for turn in evidence.turns[-_SHOWN_CALLS:]
        ]
        if mission.calling:
            calls.append({"t": None} | call_in_words(mission.calling.tool, mission.calling.arguments, {}))
        return job.vitals() | {
            "mission": job.id,
            "question": job.question.text,
            "doing": next(map(_plainly, job.steps.after(max(job.steps.count - 1, 0))), None),
            "calls": calls,
            "goals": list(evidence.open_goals),
            "notes": [note.text for note in evidence.notes.values()][-_SHOWN_CALLS:],
            "result": result and _outcome(result),
        }

    def _jpeg(self) -> bytes | None:
        if (view := self._camera.view()) is None:
            return None
        Image.fromarray(view.rgb).save(jpeg := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
        return jpeg.getvalue()


def picture_path(mission: str, keyframe: str) -> str:
    return f"/v1/missions/{mission}/keyframes/{keyframe}.jpg"


def _plainly(line: str) -> str:
    tool, _, subject = line.partition(" ")
    return DOING[tool].format(subject or "object") if tool in DOING else line


def _outcome(result: Json) -> Json:
    cited = [each | {"image": picture_path(result["mission"], each["keyframe"])} for each in result["citations"]]
    return {"status": result["status"], "answer": result["answer"], "basis": result["basis"], "citations": cited}


def _drawn(
    epoch: str | None, semantic_map: SemanticMap | None, pose: Pose, path: list[Point], fences: Sequence[Fence]
) -> bytes:
    return _as_svg(epoch, sketch(semantic_map, pose, path) if semantic_map else sketch_of_marks(pose, fences))


def _as_svg(epoch: str | None, known: Json) -> bytes:
    drawing = draw(known, pixel_m=_PIXEL_M)
    svg = render("live_map.html", map=drawing).decode()
    return json.dumps({"epoch": epoch, "bounds": drawing.bounds, "pixel_m": _PIXEL_M, "svg": svg}).encode()


def _rhythm(times: Sequence[float], now: float) -> Json:
    """A loop that has stalled shows as one long gap, up to now."""
    recent = [t for t in times if t > now - TIMING_S] or [now - TIMING_S]
    worst_s = max(later - earlier for earlier, later in itertools.pairwise([*recent, now]))
    return {"hz": (len(recent) - 1) / max(now - recent[0], 1e-3), "worst_gap_s": worst_s}
