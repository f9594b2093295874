"""Extra looks that settle what a room is, taken only when its name matters."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from navmcp_edge.navigation.behaviours.candidates import SearchGoal
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext
from navmcp_edge.perception.room_names import is_told_by_sight, keystone, piece_to_read
from navmcp_edge.perception.semantic_map import MapSnapshot

_MAX_NAMING_LOOKS = 3
_HALF_SEEN = 0.5
_HINT = 0.15
"""A vote of this much for the room that is sought is worth a few steps."""


def seek_a_name(context: BehaviourContext, room: int) -> Behaviour[bool]:
    """Furniture glimpsed from one side says too little, so if a room has no name, go and face the most telling.
    False when there is nothing to go to."""
    snapshot, tried = context.refresh(), context.tried
    if room not in snapshot.places or snapshot.places[room].names or tried.naming_looks[room] >= _MAX_NAMING_LOOKS:
        return False
    if (telling := keystone(i for i in snapshot.instances if i.room == room and not tried.approaches[i.id])) is None:
        return False
    tried.naming_looks[room] += 1
    tried.approaches[telling.id] += 1
    tried.close_views[telling.id] = [sighting.viewpoint for sighting in telling.sightings]
    if (yield from context.approach(telling)) == "arrived":
        yield from context.look(telling.id)
    return True


def check_names(context: BehaviourContext, rooms: Collection[int], goal: SearchGoal | None = None) -> Behaviour[bool]:
    """Have the summarizer check what a room's name rests on, since a bed taken for a sofa makes a living room.
    False when there is nothing left to check."""
    snapshot = context.refresh()
    for room in sorted(set(rooms) & snapshot.places.keys()):
        key = keystone((i for i in snapshot.instances if i.room == room), snapshot.places[room].name)
        if key and key.sightings and not key.inspected:
            context.activity = f"checking the {key.label}"
            yield from context.look(key.id)
            return True
    return (yield from _read_a_piece(context, sorted(rooms), goal or SearchGoal()))


def name_rooms_left(context: BehaviourContext, goal: SearchGoal, next_room: int | None) -> Behaviour[bool]:
    """Before walking on, make sure that the room sought is none of those already seen. False if that is done."""
    snapshot = context.snapshot
    if not goal.lacks_its_room(snapshot):
        return False
    left = [room for room, place in snapshot.places.items() if room != next_room and place.coverage >= _HALF_SEEN]
    if any(map(is_told_by_sight, goal.rooms)) and (yield from _read_a_piece(context, left, goal)):
        return True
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


def _read_a_piece(context: BehaviourContext, rooms: Iterable[int], goal: SearchGoal) -> Behaviour[bool]:
    """Show the summarizer one piece from a room whose name is in doubt. False if there is none to show."""
    # What is sought is judged from close by, and not from whatever view there is of it so far.
    sought = filter(None, (goal.wanted, goal.wanted and goal.wanted.near))
    spared = {label for wanted in sought for label in wanted.labels}
    for room in rooms:
        piece = piece_to_read([instance for instance in context.snapshot.instances if instance.room == room], spared)
        if piece and piece.id not in context.tried.read:
            context.tried.read.add(piece.id)
            context.activity = "working out which room this is"
            yield from context.look(piece.id)
            return True
    return False
