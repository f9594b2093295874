"""Furnished homes made from a seed, with the truth about what is in them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Floats, Mask, Point, Pose
from navmcp_edge.core.household import HALLWAY
from navmcp_edge.sim.arranging import arrange, decorate
from navmcp_edge.sim.floorplan import LAYOUTS, ROOM_NAMES, Layout, Plan, Room, draw_plan, walls
from navmcp_edge.sim.furniture.paint import FABRICS
from navmcp_edge.sim.furniture.strays import STRAYS
from navmcp_edge.sim.furniture.suites import SUITES, Piece, Taste, stray
from navmcp_edge.sim.scene import Scene, bounds
from navmcp_edge.sim.shell import homely, shell
from navmcp_edge.sim.walking import ARRIVED_M, FloorMap

DOOR_M = (0.6, 1.5)
START_CLEARANCE_M = 0.6


@dataclass(frozen=True)
class Thing:
    label: str
    room: Room
    low: tuple[float, ...]
    high: tuple[float, ...]
    colour: str | None = None
    on: bool | None = None
    text: str | None = None

    @property
    def centre(self) -> Point:
        return (self.low[0] + self.high[0]) / 2, (self.low[1] + self.high[1]) / 2


@dataclass(frozen=True, eq=False)
class Home:
    scene: Scene
    plan: Plan
    objects: list[Thing]
    start: Pose
    """On open floor, outside the living room."""

    @property
    def rooms(self) -> list[Room]:
        return [room for room in self.plan.rooms if room.name != HALLWAY]

    @cached_property
    def floor(self) -> FloorMap:
        obstacles = [wall for room in self.plan.rooms for wall in walls(self.plan, room)]
        obstacles += [(a.low[0], a.low[1], a.high[0], a.high[1]) for a in self.objects if a.low[2] < 0.5]
        return FloorMap([room.box for room in self.plan.rooms], obstacles)

    def walk_m(self, room: Room, goal: Point) -> Floats:
        """From each cell of `floor`."""
        return self.floor.walk_m(goal, ARRIVED_M, room.box)

    def pick_start(self, allowed: Mask, chance: Random) -> Pose | None:
        """A pose on open floor in one of the `allowed` cells, if there is one."""
        cells = np.argwhere(allowed & (self.floor.clearance_m >= START_CLEARANCE_M))
        if not len(cells):
            return None
        cell = tuple(cells[chance.randrange(len(cells))])
        x, y, yaw = float(self.floor.x[cell]), float(self.floor.y[cell]), chance.uniform(-math.pi, math.pi)
        return Pose(round(x, 3), round(y, 3), round(yaw, 2))

    def truth(self) -> dict[str, Any]:
        """Every room and object with its box, ready for JSON."""
        return {
            "rooms": [room_record(room) for room in self.rooms],
            "objects": [
                {"label": thing.label, "room": thing.room.name, "low": list(thing.low), "high": list(thing.high)}
                | {key: value for key in ("colour", "on", "text") if (value := getattr(thing, key)) is not None}
                for thing in self.objects
            ],
        }


def room_record(room: Room) -> dict[str, Any]:
    return {"name": room.name, "box": [round(side, 2) for side in room.box]}


def generate_home(
    seed: int,
    layout: Layout = "corridor",
    rooms: int = 4,
    door_m: float | None = None,
    *,
    sofa_colour: str | None = None,
    tv_on: bool | None = None,
) -> Home:
    """The same arguments give the same home. What is left as None is drawn; doorways then from 0.8 to 1.0 m."""
    if layout not in LAYOUTS:
        raise BadInput(f"There is no layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    if not 2 <= rooms <= len(ROOM_NAMES):
        raise BadInput(f"A home cannot have {rooms} rooms. Choose from 2 to {len(ROOM_NAMES)}.")
    if door_m is not None and not DOOR_M[0] <= door_m <= DOOR_M[1]:
        raise BadInput(f"A doorway cannot be {door_m} m wide. Choose from {DOOR_M[0]} to {DOOR_M[1]} m.")
    chance = Random(seed)
    colour, on = chance.choice(list(FABRICS)), chance.random() < 0.5
    taste = Taste(chance, sofa_colour or colour, on if tv_on is None else tv_on)
    furnished = None
    while furnished is None:  # Now and then the doorways leave a kitchen no space, and the plan is drawn again.
        plan = draw_plan(chance, layout, rooms, door_m)
        furnished = _furnish(plan, taste)
    parts = shell(plan, [homely(room, chance) for room in plan.rooms])
    parts += [part for _, piece in furnished for part in piece.parts]
    home = Home(Scene(parts), plan, [thing_of(room, piece) for room, piece in furnished], Pose())
    allowed = home.floor.within(room.box for room in home.rooms if room.name != "living room")
    start = home.pick_start(allowed, chance) or home.pick_start(np.ones_like(allowed), chance)
    assert start is not None
    return replace(home, start=start)


def builtin_home() -> Home:
    """The demo: four rooms off a corridor. It starts in the bedroom; the sofa is green and the TV is on."""
    home = generate_home(58, "corridor", 4, 0.95, sofa_colour="green", tv_on=True)
    return replace(home, start=Pose(6.7, 2.0, -1.3))


def _furnish(plan: Plan, taste: Taste) -> list[tuple[Room, Piece]] | None:
    chance = taste.chance
    rooms = [room for room in plan.rooms if room.name != HALLWAY]
    # Some kinds are always left out, so that some questions have the answer "no".
    strays = {label: chance.choice(rooms) for label in chance.sample(list(STRAYS), min(len(rooms), len(STRAYS) - 3))}
    furnished = []
    for room in rooms:
        groups = [stray(label, chance) for label, owner in strays.items() if owner is room]
        pieces = arrange(plan, room, groups + SUITES[room.name](taste), chance)
        if pieces is None:
            return None
        furnished += [(room, piece) for piece in pieces + decorate(plan, room, pieces, chance)]
    return furnished


def thing_of(room: Room, piece: Piece) -> Thing:
    low, high = (tuple((corner.round(2) + 0.0).tolist()) for corner in bounds(piece.parts))
    return Thing(piece.label, room, low, high, piece.colour, piece.on, piece.text)
