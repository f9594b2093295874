"""Finding a thing in a named room. In a public building, the sign on its door may be all that names a room."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.intent import Done
from navmcp_edge.core.targets import ObjectTarget
from navmcp_edge.mapping.floorplan import Doorway, Frontier
from navmcp_edge.navigation.behaviours.context import Behaviour, BehaviourContext
from navmcp_edge.navigation.behaviours.reading import reach_signed_room
from navmcp_edge.navigation.behaviours.search import find_object
from navmcp_edge.navigation.behaviours.text_search import TextSearch, search_for_text
from navmcp_edge.navigation.planning.reading_views import PLATES, Walls
from navmcp_edge.perception.semantic_map import MapSnapshot
from navmcp_edge.perception.text.place_names import names_given
from navmcp_edge.perception.text.sign_map import BESIDE_M, room_behind
from navmcp_edge.perception.text.signs import Sign

_BY_THE_DOOR = 3.0
_OUTSIDE_M = 1.6
"""The wall beside a door is mapped only from the corridor, so unexplored edges this near it are worth a look."""


def find_in_room(context: BehaviourContext, wanted: ObjectTarget) -> Behaviour[Done]:
    """As `find_object`, but on finding it in a room that may be the right one, step out and read the door's sign."""

    def in_doubt(snapshot: MapSnapshot, *, last_resort: bool = False) -> list[int]:
        if not wanted.rooms or snapshot.rooms_named(wanted.rooms):
            return []
        found = (i.room for i in replace(wanted, rooms=()).among(snapshot.instances) if i.inspected)
        rooms = [r for r in found if r is not None and r not in context.tried.doors and _doors(snapshot, r)]
        if context.now.people_about or any(names_given(sign.agreed_text) for sign in snapshot.signs):
            return rooms
        # Doors in homes have no signs. So try only one door, and only of a room that its contents have not named.
        untold = [r for r in rooms if last_resort or not (snapshot.places[r].names or snapshot.places[r].open)]
        return [] if context.tried.doors else untold

    if (done := (yield from reach_signed_room(context, wanted.rooms))).reason != "found":
        return done
    while True:
        done = yield from find_object(context, wanted, lambda snapshot: bool(in_doubt(snapshot)))
        if not (rooms := in_doubt(context.snapshot, last_resort=done.reason == "exhausted")):
            return done
        yield from search_for_text(context, _sign_of(rooms[0]))
        context.tried.doors.add(rooms[0])


def _doors(snapshot: MapSnapshot, room: int) -> list[Doorway]:
    return [door for door in snapshot.plan.doorways if room in door.rooms]


def _sign_of(room: int) -> TextSearch:
    def is_its(snapshot: MapSnapshot, sign: Sign) -> bool:
        return room_behind(snapshot.plan, sign) == room

    def wall_worth(snapshot: MapSnapshot, walls: Walls) -> Floats:
        beside = np.zeros(len(walls.points), bool)
        for door in _doors(snapshot, room):
            beside |= np.linalg.norm(walls.points - door.centre, axis=1) < door.width_m / 2 + BESIDE_M
        return np.where(beside & (walls.rooms != room), _BY_THE_DOOR, 0.0)

    def edge_worth(snapshot: MapSnapshot, edge: Frontier) -> float:
        near = any(math.dist(edge.point, door.centre) < _OUTSIDE_M for door in _doors(snapshot, room))
        return float(near and edge.room != room)

    return TextSearch(
        "the room's sign",
        PLATES,
        lambda snapshot: [sign for sign in snapshot.signs if is_its(snapshot, sign) and names_given(sign.text)],
        lambda sign: bool(names_given(sign.agreed_text)),
        wall_worth,
        edge_worth,
        is_its,
    )
