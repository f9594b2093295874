"""The tools that walk."""

from __future__ import annotations

import math
from dataclasses import replace

from navmcp_edge.agent.descriptions import describe, is_region, labels_of
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.journeys import journey
from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.agent.language.names import describe_object, room_name
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.tools.correcting import known_object
from navmcp_edge.agent.tools.schemas import ExecuteAction, GoTo, NavigateByInstruction, NavigateToObject
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.household import HALLWAY, ROOM_KINDS
from navmcp_edge.core.intent import ACHIEVED, Destination, Intent, Trip
from navmcp_edge.core.records import Json
from navmcp_edge.core.vocabulary import COLOURS

SMALL_MOVE_STEPS = 20


async def navigate_to_object(evidence: Evidence, robot: RobotActions, call: NavigateToObject) -> Json:
    name, attributes = describe_object(call.target)
    if not name:
        raise Refusal("The target must name an object.")
    words = dict.fromkeys([*attributes, *(word.lower().replace("grey", "gray") for word in call.attributes)])
    landmark, its_words = describe_object(call.near or call.room_with or "")
    await robot.relate([name, landmark])
    wanted = describe(name, list(words), _rooms(evidence, call.rooms), evidence.kinships)
    if landmark and not is_region(landmark):
        near = describe(landmark, [word for word in its_words if word in COLOURS], kinships=evidence.kinships)
        wanted = replace(wanted, near=near, same_room=not call.near)
    avoided = _rooms_to_avoid(evidence, call.avoid_rooms)
    if clash := set(wanted.rooms) & set(avoided):
        raise Refusal(f"The {clash.pop()} is both a room to search and a room to stay out of.")
    text = " ".join(["find every" if call.find_all else "find the", *words, name])
    text += f" {'in the room with' if wanted.same_room else 'by'} the {wanted.near.name}" if wanted.near else ""
    text += f" in the {' or '.join(wanted.rooms)}" if wanted.rooms else ""
    await robot.seek(labels_of(wanted))
    intent = Intent(
        text,
        call.max_steps,
        wanted,
        find_all=call.find_all,
        preferred_rooms=_rooms(evidence, call.preferred_rooms),
        avoid_rooms=avoided,
    )
    return await _journey(evidence, robot, intent)


async def navigate_by_instruction(evidence: Evidence, robot: RobotActions, call: NavigateByInstruction) -> Json:
    route = PlaceNames(evidence.question.named_places).route(call.instruction)
    if not route.legs:
        raise Refusal("The instruction gives nowhere to go.")
    avoided = _rooms_to_avoid(evidence, [*call.avoid_rooms, *route.avoid_rooms])
    legs = tuple(replace(leg, labels=describe(leg.target).labels) if leg.target else leg for leg in route.legs)
    route = replace(route, legs=legs)
    await robot.seek([label for leg in legs for label in sorted(leg.labels)])
    return await _journey(evidence, robot, Intent(call.instruction, call.max_steps, route=route, avoid_rooms=avoided))


async def execute_action(evidence: Evidence, robot: RobotActions, call: ExecuteAction) -> Json:
    turn_rad = math.radians(call.degrees)
    move = {
        "forward": Pose(call.metres),
        "backward": Pose(-call.metres),
        "turn_left": Pose(yaw=turn_rad),
        "turn_right": Pose(yaw=-turn_rad),
        "look_up": None,
        "stop": None,
    }[call.action]
    intent = Intent(call.action, SMALL_MOVE_STEPS, nudge=move)
    trip = await robot.travel(intent)
    keyframe = await (robot.look_up(turn_rad) if call.action == "look_up" else robot.look())
    return journey(evidence, intent, trip, robot.exits()) | _view(keyframe.id, show=call.show)


async def go_to(evidence: Evidence, robot: RobotActions, call: GoTo) -> Json:
    place, destination = await _destination(evidence, robot, call)
    intent = Intent(f"go to {place}", call.max_steps, destination=destination)
    trip = await pursue(evidence, robot, intent)
    looked_closely = trip.done.instance is not None and trip.keyframes
    view = trip.keyframes[-1] if looked_closely else (await robot.look(still=True)).id
    return journey(evidence, intent, trip, robot.exits()) | _view(view, show=call.show)


def _view(keyframe: str, *, show: bool) -> Json:
    return {"view": keyframe} | ({"picture": keyframe} if show else {})


async def _destination(evidence: Evidence, robot: RobotActions, call: GoTo) -> tuple[str, Destination]:
    if call.object is not None:
        instance = known_object(evidence, call.object)
        return f"the {instance.label}", Destination(instance.position[:2], to_see=True, instance=instance.id)
    if call.exit:
        if (way := robot.exit_called(call.exit)) is None:
            raise Refusal(f"There is no exit {call.exit!r}. Call look_around to have them listed.")
        return f"exit {way.id}", way.through
    if call.keyframe is None:
        x, y = call.point or (0, 0)
        return f"{x:g}, {y:g}", Destination((x, y))
    found = await evidence.earlier_keyframe(call.keyframe)
    if found is None or found[0].epoch != evidence.epoch:
        raise Refusal(f"No keyframe {call.keyframe!r} was taken on this map. Call show_walk or search_ledger.")
    if call.point is None:
        return f"where {call.keyframe} was taken", Destination(found[0].pose.xy, found[0].pose.yaw)
    if (point := robot.point_in(call.keyframe, *call.point)) is None:
        raise Refusal(f"The depth of {call.keyframe} is no longer kept. Call go_to(keyframe={call.keyframe!r}).")
    return f"a point in {call.keyframe}", Destination(point, to_see=True)


async def pursue(evidence: Evidence, robot: RobotActions, intent: Intent) -> Trip:
    """Walk for a sub-goal, which stays unresolved in the ledger unless it is achieved."""
    await evidence.put_goal(intent.text, resolved=False)
    trip = await robot.travel(intent)
    if trip.done.reason in ACHIEVED:
        await evidence.put_goal(intent.text, resolved=True)
    return trip


async def _journey(evidence: Evidence, robot: RobotActions, intent: Intent) -> Json:
    trip = await pursue(evidence, robot, intent)
    return journey(evidence, intent, trip, robot.exits())


def _rooms(evidence: Evidence, phrases: list[str]) -> tuple[str, ...]:
    names = PlaceNames(evidence.question.named_places)
    return tuple(dict.fromkeys(names.called(phrase) or room_name(phrase) or phrase.lower() for phrase in phrases))


def _rooms_to_avoid(evidence: Evidence, phrases: list[str]) -> tuple[str, ...]:
    rooms = _rooms(evidence, phrases)
    known = (*ROOM_KINDS, HALLWAY, *(place.name for place in evidence.question.named_places))
    if strange := [room for room in rooms if room not in known]:
        raise Refusal(
            f"The robot cannot recognise a {strange[0]}, so cannot stay out of it. It knows: {', '.join(known)}."
        )
    return rooms
