"""Following a route given in words, one leg after another."""

from __future__ import annotations

from dataclasses import replace

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.intent import ACHIEVED, Done
from navmcp_edge.core.route import Leg, Route
from navmcp_edge.core.targets import ObjectTarget
from navmcp_edge.navigation.behaviours.candidates import SearchGoal
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext, Ending
from navmcp_edge.navigation.behaviours.points import walk_to_point
from navmcp_edge.navigation.behaviours.reading import reach_signed_room
from navmcp_edge.navigation.behaviours.search import explore, find_object, sweep_rooms
from navmcp_edge.navigation.behaviours.tour import tour
from navmcp_edge.navigation.behaviours.wayfinding import leave_room, to_door, walk_ahead
from navmcp_edge.perception.semantic_map import MapSnapshot


def follow_route(context: BehaviourContext, route: Route) -> Behaviour[Done]:
    """Stop at the first leg that cannot be done, since the rest would start from the wrong place."""
    done = Done("arrived")
    for number, leg in enumerate(route.legs, 1):
        context.activity = leg.text
        context.refresh()
        done = yield from _follow(context, leg)
        if done.reason not in ACHIEVED:
            reason = done.reason if done.reason == "stuck" or leg.action == "explore" else "ungrounded"
            return Done(reason, f'part {number} of {len(route.legs)}, "{leg.text}": {done.detail}')
    yield from context.look()
    return done


def _follow(context: BehaviourContext, leg: Leg) -> Behaviour[Done]:
    signed = [leg.place] if leg.place and leg.action != "leave_room" else []
    if (done := (yield from reach_signed_room(context, signed))).reason != "found":
        return done
    if leg.target:
        wanted = ObjectTarget(leg.target, leg.labels | {leg.target}, leg.attributes, (leg.place,) if leg.place else ())
        done = yield from find_object(context, wanted)
        missing = leg.action == "go_to_object" and done.reason == "searched"
        return Done("ungrounded", f"no {leg.target} was found there") if missing else done
    match leg.action:
        case "turn":
            return _outcome((yield from context.turn(leg.angle_rad or 0.0)))
        case "walk":
            return (yield from walk_ahead(context, leg.distance_m))
        case "leave_room":
            return (yield from leave_room(context))
        case "door":
            return (yield from to_door(context, leg))
        case "go_to_room" | "search_room":
            return (yield from _visit_room(context, leg))
        case "explore":
            return (yield from explore(context, SearchGoal(), lambda _: None))
        case "tour":
            return (yield from tour(context))
        case "return_to_start":
            return _outcome((yield from context.walk(context.tried.start)))
    return Done("ungrounded", "not understood; name a room, an object, a turn, a distance or a door")


def _visit_room(context: BehaviourContext, leg: Leg) -> Behaviour[Done]:
    if leg.point is not None:
        if (done := (yield from walk_to_point(context, leg.point))).reason != "arrived" or leg.action == "go_to_room":
            return done
        leg = replace(leg, place=None)
    if leg.place in context.intent.avoid_rooms:
        return Done("ungrounded", f"the {leg.place} is also a room to stay out of")
    if leg.place is None:
        yield from context.get_bearings()
        room = context.refresh().here
    else:
        names = (leg.place,)

        def known(snapshot: MapSnapshot) -> Done | None:
            return Done("arrived") if snapshot.rooms_named(names) else None

        done = known(context.snapshot) or (yield from explore(context, SearchGoal(rooms=names), known))
        if done.reason != "arrived":
            return Done(done.reason, f"no {leg.place} was found; {done.detail}")
        plan = context.snapshot.plan
        nearest = min(
            (room for room in plan.rooms if room.id in context.snapshot.rooms_named(names)),
            key=lambda room: (room.id != context.snapshot.here, plan.walk_m(room.centre)),
        )
        room = nearest.id
        if leg.action == "go_to_room" and room != context.snapshot.here:
            if (ending := (yield from context.walk(Pose(*nearest.centre), face=False))) != "arrived":
                return _outcome(ending)
            yield from context.look()
            if room not in context.refresh().rooms_named(names):  # Seen from inside, it has another name.
                return (yield from _visit_room(context, leg))
    if leg.action == "go_to_room":
        return Done("arrived")
    if room is None:
        return Done("ungrounded", "the robot is not inside any mapped room")
    return (yield from sweep_rooms(context, frozenset({room})))


def _outcome(ending: Ending) -> Done:
    return Done("arrived") if ending == "arrived" else Done("stuck", "the way is blocked")
