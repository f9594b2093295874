"""Following a route given in words, one leg after another."""

from __future__ import annotations

from dataclasses import replace

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.household import HALLWAY, ROOM_KINDS
from navmcp_edge.core.intent import ACHIEVED, Done
from navmcp_edge.core.route import Leg, Route
from navmcp_edge.core.targets import Wanted
from navmcp_edge.navigation.behaviours.candidates import Quest
from navmcp_edge.navigation.behaviours.context import Behaviour, Ending, Errand
from navmcp_edge.navigation.behaviours.points import walk_to_point
from navmcp_edge.navigation.behaviours.reading import reach_signed_room
from navmcp_edge.navigation.behaviours.room_naming import check_names
from navmcp_edge.navigation.behaviours.search import explore, find_object, sweep_rooms
from navmcp_edge.navigation.behaviours.wayfinding import leave_room, to_door, walk_ahead
from navmcp_edge.perception.semantic_map import Chart
from navmcp_edge.perception.text.place_names import known_by_sign


def follow_route(errand: Errand, route: Route) -> Behaviour[Done]:
    """Stop at the first leg that cannot be done, since the rest would start from the wrong place."""
    done = Done("arrived")
    for number, leg in enumerate(route.legs, 1):
        errand.activity = leg.text
        errand.resurvey()
        done = yield from _follow(errand, leg)
        if done.reason not in ACHIEVED:
            reason = done.reason if done.reason == "stuck" or leg.action == "explore" else "ungrounded"
            return Done(reason, f'part {number} of {len(route.legs)}, "{leg.text}": {done.detail}')
    yield from errand.look()
    return done


def _follow(errand: Errand, leg: Leg) -> Behaviour[Done]:
    signed = [leg.place] if leg.place and leg.action != "leave_room" else []
    if (done := (yield from reach_signed_room(errand, signed))).reason != "found":
        return done
    if leg.target:
        wanted = Wanted(leg.target, leg.labels | {leg.target}, leg.attributes, (leg.place,) if leg.place else ())
        done = yield from find_object(errand, wanted)
        missing = leg.action == "go_to_object" and done.reason == "searched"
        return Done("ungrounded", f"no {leg.target} was found there") if missing else done
    match leg.action:
        case "turn":
            return _outcome((yield from errand.turn(leg.angle_rad or 0.0)))
        case "walk":
            return (yield from walk_ahead(errand, leg.distance_m))
        case "leave_room":
            return (yield from leave_room(errand))
        case "door":
            return (yield from to_door(errand, leg))
        case "go_to_room" | "search_room":
            return (yield from _visit_room(errand, leg))
        case "explore":
            return (yield from explore(errand, Quest(), lambda _: None))
        case "return_to_start":
            return _outcome((yield from errand.walk(errand.tried.start)))
    return Done("ungrounded", "not understood; name a room, an object, a turn, a distance or a door")


def _visit_room(errand: Errand, leg: Leg) -> Behaviour[Done]:
    if leg.point is not None:
        if (done := (yield from walk_to_point(errand, leg.point))).reason != "arrived" or leg.action == "go_to_room":
            return done
        leg = replace(leg, place=None)
    if leg.place and leg.place not in (*ROOM_KINDS, HALLWAY) and not known_by_sign(leg.place):
        return Done("ungrounded", f"no furniture tells a {leg.place}; known rooms: {', '.join(ROOM_KINDS)}, {HALLWAY}")
    if leg.place in errand.intent.avoid_rooms:
        return Done("ungrounded", f"the {leg.place} is also a room to stay out of")
    if leg.place is None:
        yield from errand.get_bearings()
        room = errand.resurvey().here
    else:
        names = (leg.place,)

        def known(chart: Chart) -> Done | None:
            return Done("arrived") if chart.rooms_named(names) else None

        done = known(errand.chart) or (yield from explore(errand, Quest(rooms=names), known))
        if done.reason != "arrived":
            return Done(done.reason, f"no {leg.place} was found; {done.detail}")
        plan = errand.chart.plan
        nearest = min(
            (room for room in plan.rooms if room.id in errand.chart.rooms_named(names)),
            key=lambda room: (room.id != errand.chart.here, plan.walk_m(room.centre)),
        )
        room = nearest.id
        if leg.action == "go_to_room" and room != errand.chart.here:
            if (ending := (yield from errand.walk(Pose(*nearest.centre), face=False))) != "arrived":
                return _outcome(ending)
            yield from check_names(errand, {room})
            if room not in errand.resurvey().rooms_named(names):  # From inside, it is some other room after all.
                return (yield from _visit_room(errand, leg))
    if leg.action == "go_to_room":
        return Done("arrived")
    if room is None:
        return Done("ungrounded", "the robot is not inside any mapped room")
    return (yield from sweep_rooms(errand, frozenset({room})))


def _outcome(ending: Ending) -> Done:
    return Done("arrived") if ending == "arrived" else Done("stuck", "the way is blocked")
