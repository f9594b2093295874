"""A round of every room."""

from __future__ import annotations

from functools import partial

from navmcp_edge.core.intent import Done
from navmcp_edge.mapping.rooms import Room
from navmcp_edge.navigation.behaviours.candidates import SearchGoal
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext
from navmcp_edge.navigation.behaviours.search import explore, sweep_rooms
from navmcp_edge.perception.semantic_map import MapSnapshot

_ENOUGH = 0.95
"""Unless everything is to be found. The rest is strips behind furniture, which cost as much walking again."""


def tour(context: BehaviourContext) -> Behaviour[Done]:
    """Visit each room, the nearest first. Corridors wait until one room is left, since walking shows most of them."""
    visited: set[int] = set()

    def examined(room: Room) -> bool:
        return not (context.intent.find_all or room.open) and room.coverage >= _ENOUGH

    def next_room(snapshot: MapSnapshot) -> int | None:
        plan = snapshot.plan
        left = [room for room in plan.rooms if room.id not in visited and not examined(room)]
        corridors, rooms = [room for room in left if room.corridor], [room for room in left if not room.corridor]
        due = rooms if len(rooms) > 1 else corridors or rooms
        return min(due, key=lambda room: plan.walk_m(room.centre)).id if due else None

    def done_with(room: int, snapshot: MapSnapshot) -> Done | None:
        return Done("searched") if (mapped := snapshot.plan.room(room)) and examined(mapped) else None

    while True:
        if (room := next_room(context.refresh())) is not None:
            visited.add(room)
            yield from sweep_rooms(context, frozenset({room}), partial(done_with, room))
            continue
        rest = SearchGoal(only=frozenset({None, *(r.id for r in context.snapshot.plan.rooms if not examined(r))}))
        done = yield from explore(context, rest, lambda now: Done("found") if next_room(now) else None)
        if done.reason != "found":
            return Done("searched")
