"""Extra looks that settle what a room is, taken only when its name matters."""

from __future__ import annotations

from navmcp_edge.navigation.behaviours.candidates import SearchGoal
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext
from navmcp_edge.perception.room_names import keystone
from navmcp_edge.perception.semantic_map import MapSnapshot

_MAX_NAMING_LOOKS = 3
_HALF_SEEN = 0.5
_HINT = 0.15
"""A vote of this much for the room that is sought is worth a few steps."""


def seek_a_name(context: BehaviourContext, room: int) -> Behaviour[bool]:
    """If a room has no name, go and look closely at the furniture most likely to name it. False if there is none."""
    snapshot, tried = context.refresh(), context.tried
    if room not in snapshot.places or snapshot.places[room].names or tried.naming_looks[room] >= _MAX_NAMING_LOOKS:
        return False
    if (telling := keystone(i for i in snapshot.instances if i.room == room and not tried.approaches[i.id])) is None:
        return False
    tried.naming_looks[room] += 1
    tried.approaches[telling.id] += 1
    tried.close_views[telling.id] = [sighting.viewpoint for sighting in telling.sightings]
    if (yield from context.approach(telling)) == "arrived":
        yield from context.inspect(telling)
    return True


def name_rooms_left(context: BehaviourContext, goal: SearchGoal, next_room: int | None) -> Behaviour[bool]:
    """Before walking on, try to name a room already seen that might be the one sought. False if none is left."""
    snapshot = context.snapshot
    if not goal.lacks_its_room(snapshot):
        return False
    left = [room for room, place in snapshot.places.items() if room != next_room and place.coverage >= _HALF_SEEN]
    for room in left:
        if (
            not snapshot.places[room].names
            and _might_be_it(snapshot, room, goal)
            and (yield from seek_a_name(context, room))
        ):
            return True
    return False


def _might_be_it(snapshot: MapSnapshot, room: int, goal: SearchGoal) -> bool:
    inside = (i for i in snapshot.instances if i.room == room and i.status == "confirmed")
    holds_it = goal.wanted is not None and any(map(goal.wanted.might_be, inside))
    return holds_it or any(snapshot.votes[room].get(kind, 0.0) >= _HINT for kind in goal.rooms)
