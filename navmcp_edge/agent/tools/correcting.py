"""The tools with which a planner corrects the robot. An answer that rests on one has the basis `planner`."""

from __future__ import annotations

from navmcp_edge.agent.evidence import MARKED, NAMED, REJECTED, RESTATED, Evidence
from navmcp_edge.agent.gate.check import require_shown
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.journeys import mention, place_summary
from navmcp_edge.agent.language.names import object_name, room_name
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.restating import query_from
from navmcp_edge.agent.tools import schemas
from navmcp_edge.core.query import as_json
from navmcp_edge.core.records import Instance, Json


async def restate_question(evidence: Evidence, robot: RobotActions, call: schemas.RestateQuestion) -> Json:
    evidence.restate(query := query_from(call.query))
    await robot.seek_what_is_asked()
    return {RESTATED: as_json(query)}


async def mark_object(evidence: Evidence, robot: RobotActions, call: schemas.MarkObject) -> Json:
    require_shown(evidence, call.keyframe)
    if not (label := object_name(call.name)):
        raise Refusal("Name the object in words.")
    left, top, right, bottom = call.box
    if (sighting := await robot.mark(call.keyframe, (left, top, right, bottom), label)) is None:
        nearer = schemas.GoTo(
            keyframe=call.keyframe, point=[round((left + right) / 2, 2), round((top + bottom) / 2, 2)]
        )
        raise Refusal(f"Depth does not place that box. Call {schemas.spelled(nearer)}, and mark it from there.")
    return {MARKED: label} | mention(evidence.instances[sighting.instance], sighting)


async def reject_object(evidence: Evidence, robot: RobotActions, call: schemas.RejectObject) -> Json:
    instance = known_object(evidence, call.id)
    if instance.sightings and evidence.shown.isdisjoint(sighting.keyframe for sighting in instance.sightings):
        require_shown(evidence, instance.best.keyframe)
    await robot.dismiss(instance)
    return {REJECTED: instance.label, "id": instance.id}


async def name_room(evidence: Evidence, robot: RobotActions, call: schemas.NameRoom) -> Json:
    name = room_name(call.name) or call.name.casefold()
    if not evidence.shown:
        raise Refusal("You have seen no picture of it. Call look_around(show=true), then review_image.")
    if (room := await robot.name_room(name, call.room)) is None:
        rooms = ", ".join(f"#{place.id}" for place in evidence.places if place.epoch == evidence.epoch) or "none"
        raise Refusal(f"That is no mapped room (they are: {rooms}). Call show_map.")
    place = next(place for place in evidence.places if (place.epoch, place.id) == (evidence.epoch, room))
    return {NAMED: name, "place": place_summary(place)}


def known_object(evidence: Evidence, number: int) -> Instance:
    instance = evidence.instances.get(number)
    if instance is None or instance.epoch != evidence.epoch:
        raise Refusal(f"There is no object {number} on this map. Call search_ledger with its name.")
    return instance
