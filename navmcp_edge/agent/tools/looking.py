"""The tools that look, from where the robot stands or at stored keyframes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.descriptions import describe
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.check import require_keyframe
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.journeys import exit_summaries, mention
from navmcp_edge.agent.language.names import object_name
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.tools import schemas, showing
from navmcp_edge.agent.tools.moving import SMALL_MOVE_STEPS
from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.intent import Intent
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.records import Json, Keyframe, Reading, Sighting

_SIDES = ("front", "left", "back", "right")
_MAX_OBJECTS = 16
_MOST_BETWEEN = 5


async def look_around(evidence: Evidence, robot: RobotActions, call: schemas.LookAround) -> Json:
    views, seen, problem = await _turn_round(evidence, robot)
    sides = dict(zip(_SIDES, (view.id for view in views), strict=False))
    if call.show:
        # The camera is too narrow for the four to show everything, so those between them go on the sheet too.
        named = {view: f"{view} {side}" for side, view in sides.items()}
        between = [view for view, after in pairwise([*seen, ""]) if view not in named and after not in named]
        chosen = {*named, *between[:: math.ceil(len(between) / _MOST_BETWEEN) or 1]}
        problem |= await showing.show_sheet(evidence, {view: named.get(view, view) for view in seen if view in chosen})
    if call.question or call.captions:
        query = VisualQuestion(call.question) if call.question else visual_questions.CAPTION
        sides = {side: f"{view}: {(await robot.read(view, [query]))[0].reply}" for side, view in sides.items()}
    return problem | {
        "views": sides,
        "objects": _mentions(evidence, seen),
        "exits": exit_summaries(robot.exits()),
    }


async def detect_objects(evidence: Evidence, robot: RobotActions, call: schemas.DetectObjects) -> Json:
    labels = await _seek(robot, call.labels)
    keyframe = await robot.look()
    found = _sightings(evidence, [keyframe.id], labels)
    return {"keyframe": keyframe.id, "objects": [_boxed(evidence, sighting) for sighting in found[:_MAX_OBJECTS]]}


async def detect_objects_360(evidence: Evidence, robot: RobotActions, call: schemas.DetectObjects360) -> Json:
    labels = await _seek(robot, call.labels)
    views, seen, problem = await _turn_round(evidence, robot)
    return problem | {"keyframes": [view.id for view in views], "objects": _mentions(evidence, seen, labels)}


async def segment(evidence: Evidence, robot: RobotActions, call: schemas.Segment) -> Json:
    sighting = await _find(evidence, robot, call.target)
    outline = await robot.outline(sighting)
    return _boxed(evidence, sighting) | {"polygon": [[round(x, 3), round(y, 3)] for x, y in outline]}


async def estimate_depth(evidence: Evidence, robot: RobotActions, call: schemas.EstimateDepth) -> Json:
    sighting = await _find(evidence, robot, call.target)
    sizes = {"distance_m": sighting.range_m, "width_m": sighting.width_m, "height_m": sighting.height_m}
    return _boxed(evidence, sighting) | {key: round(metres, 2) for key, metres in sizes.items()}


async def zoom_in_object(evidence: Evidence, robot: RobotActions, call: schemas.ZoomInObject) -> Json:
    sighting = await _find(evidence, robot, call.target, call.keyframe, call.instance)
    (reading,) = await robot.read(sighting.keyframe, [VisualQuestion(call.question, tuple(call.options))], sighting)
    return _boxed(evidence, sighting) | _reply(reading)


async def review_image(evidence: Evidence, robot: RobotActions, call: schemas.ReviewImage) -> Json:
    if (
        call.show
        and call.keyframe not in evidence.keyframes
        and (old := await showing.show_earlier(evidence, call.keyframe))
    ):
        return old
    require_keyframe(evidence, call.keyframe)
    if call.box and not call.show:
        raise Refusal("A box only crops the picture that is shown. Give show=true, or call zoom_in_object.")
    result: Json = {"keyframe": call.keyframe, "objects": _mentions(evidence, [call.keyframe])}
    if call.question or not call.show:
        query = VisualQuestion(call.question, tuple(call.options)) if call.question else visual_questions.CAPTION
        result |= _reply((await robot.read(call.keyframe, [query]))[0])
    if call.show:
        result |= await showing.show_crop(evidence, call.keyframe, call.box) if call.box else {"picture": call.keyframe}
    return result


async def _turn_round(evidence: Evidence, robot: RobotActions) -> tuple[list[Keyframe], list[str], Json]:
    """The four views; every keyframe taken, since the camera is too narrow for four to see everything; any problem."""
    before, views = len(evidence.keyframes), [await robot.look()]
    problem: Json = {}
    facing_rad = views[0].pose.yaw
    for quarter in range(1, len(_SIDES) + 1):
        turn_rad = wrap(views[0].pose.yaw + quarter * math.pi / 2 - facing_rad)
        trip = await robot.travel(Intent("look around", SMALL_MOVE_STEPS, nudge=Pose(yaw=turn_rad)))
        facing_rad = trip.pose.yaw
        if trip.done.reason != "arrived":
            problem = {"incomplete": "There is no room to turn all the way round here."}
            break
        if quarter < len(_SIDES):
            views.append(await robot.look())
    return views, list(evidence.keyframes)[before:], problem


async def _seek(robot: RobotActions, phrases: Sequence[str]) -> set[str]:
    names = [object_name(phrase) for phrase in phrases]
    if not all(names):
        raise Refusal("Name each object in words.")
    labels = {label for name in names for label in describe(name).labels}
    await robot.seek(sorted(labels))
    return labels


async def _find(
    evidence: Evidence, robot: RobotActions, target: str, keyframe: str | None = None, instance: int | None = None
) -> Sighting:
    if keyframe is not None:
        require_keyframe(evidence, keyframe)
    labels = {target, *await _seek(robot, [target])}
    keyframe = keyframe or (await robot.look(still=True)).id
    found = [s for s in _sightings(evidence, [keyframe], labels) if instance in (None, s.instance)]
    if not found:
        raise Refusal(f"The detector sees no {target} in {keyframe}. Call navigate_to_object to get a view of one.")
    return found[0]


def _sightings(evidence: Evidence, keyframes: Sequence[str], labels: set[str] | None) -> list[Sighting]:
    found = [
        sighting
        for keyframe in keyframes
        for sighting in evidence.sightings[keyframe]
        if (labels is None or sighting.label in labels)
        and sighting.instance in evidence.instances
        and evidence.instances[sighting.instance].status != "rejected"
    ]
    return sorted(found, key=lambda sighting: -sighting.score)


def _mentions(evidence: Evidence, keyframes: Sequence[str], labels: set[str] | None = None) -> list[Json]:
    best: dict[int, Sighting] = {}
    for sighting in _sightings(evidence, keyframes, labels):
        best.setdefault(sighting.instance, sighting)
    surest = sorted(best.values(), key=lambda sighting: evidence.instances[sighting.instance].status != "confirmed")
    return [mention(evidence.instances[sighting.instance], sighting) for sighting in surest[:_MAX_OBJECTS]]


def _boxed(evidence: Evidence, sighting: Sighting) -> Json:
    record = mention(evidence.instances[sighting.instance], sighting)
    return record | {"score": round(sighting.score, 2), "box": [round(edge, 2) for edge in sighting.box]}


def _reply(reading: Reading) -> Json:
    weighed = {} if reading.probability is None else {"probability": round(reading.probability, 2)}
    return {"reply": reading.reply, "sure": reading.sure} | weighed
