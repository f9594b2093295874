"""Finding a thing in a named room of a public building, where furniture seldom says what a room is."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.household import FIXTURES
from navmcp_edge.core.intent import Done
from navmcp_edge.core.targets import Wanted
from navmcp_edge.mapping.floorplan import Doorway, Frontier
from navmcp_edge.navigation.behaviours.context import Behaviour, Errand
from navmcp_edge.navigation.behaviours.search import find_object
from navmcp_edge.navigation.behaviours.text_search import Quarry, hunt
from navmcp_edge.navigation.planning.sightlines import PLATES, Walls
from navmcp_edge.perception.semantic_map import Chart
from navmcp_edge.perception.text.place_names import names_given
from navmcp_edge.perception.text.sign_map import BESIDE_M, room_behind
from navmcp_edge.perception.text.signs import Sign

_BY_THE_DOOR = 3.0
_OUTSIDE_M = 1.6
"""The wall beside a door is mapped only from the corridor, so unexplored edges this near it are worth a look."""


def find_in_room(errand: Errand, wanted: Wanted) -> Behaviour[Done]:
    """As `find_object`, but on finding it in a room that may be the right one, step out and read the door's sign."""

    def in_doubt(chart: Chart) -> list[int]:
        public = wanted.name in FIXTURES or errand.now.people_about
        if not (public and wanted.rooms) or chart.rooms_named(wanted.rooms):
            return []
        found = (i.room for i in replace(wanted, rooms=()).among(chart.instances) if i.inspected)
        return [room for room in found if room is not None and room not in errand.tried.doors and _doors(chart, room)]

    while True:
        done = yield from find_object(errand, wanted, lambda chart: bool(in_doubt(chart)))
        if not (rooms := in_doubt(errand.chart)):
            return done
        yield from hunt(errand, _sign_of(rooms[0]))
        errand.tried.doors.add(rooms[0])


def _doors(chart: Chart, room: int) -> list[Doorway]:
    return [door for door in chart.plan.doorways if room in door.rooms]


def _sign_of(room: int) -> Quarry:
    def is_its(chart: Chart, sign: Sign) -> bool:
        return room_behind(chart.plan, sign) == room

    def wall_worth(chart: Chart, walls: Walls) -> Floats:
        beside = np.zeros(len(walls.points), bool)
        for door in _doors(chart, room):
            beside |= np.linalg.norm(walls.points - door.centre, axis=1) < door.width_m / 2 + BESIDE_M
        return np.where(beside & (walls.rooms != room), _BY_THE_DOOR, 0.0)

    def edge_worth(chart: Chart, edge: Frontier) -> float:
        near = any(math.dist(edge.point, door.centre) < _OUTSIDE_M for door in _doors(chart, room))
        return float(near and edge.room != room)

    return Quarry(
        "the room's sign",
        PLATES,
        lambda chart: [sign for sign in chart.signs if is_its(chart, sign) and names_given(sign.text)],
        lambda sign: bool(names_given(sign.agreed_text)),
        wall_worth,
        edge_worth,
        is_its,
    )
