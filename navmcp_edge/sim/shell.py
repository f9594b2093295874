"""The floors, walls and ceilings built round a floor plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from navmcp_edge.sim.floorplan import LINING_M, Plan, Rect, Room, strip, walls
from navmcp_edge.sim.furniture.paint import ENAMEL, PLASTERS, WOODS, flooring, shade
from navmcp_edge.sim.scene import Part, Rgb, Scene, box

CEILING_M = 2.5
LINTEL_M = 2.05


@dataclass(frozen=True)
class Finish:
    plaster: Rgb
    flooring: str
    floor_rgb: Rgb
    trim: Rgb = ENAMEL


def homely(room: Room, chance: Random) -> Finish:
    plaster = chance.choice(PLASTERS)
    if room.name in ("kitchen", "bathroom", "laundry room"):
        return Finish(plaster, "tiles", chance.choice([(0.62, 0.66, 0.7), (0.78, 0.72, 0.62)]))
    if room.name == "bedroom":
        return Finish(plaster, "carpet", chance.choice([(0.72, 0.66, 0.58), (0.6, 0.62, 0.66)]))
    return Finish(plaster, "planks", shade(chance.choice(WOODS[:2]), 1.15))


def shell(
    plan: Plan, finishes: Sequence[Finish], ceiling_m: float = CEILING_M, lintel: Rgb = PLASTERS[0]
) -> list[Part]:
    """Floors, walls, skirting boards, lintels, door frames and ceilings. There is a finish for each room."""
    parts: list[Part] = []
    for room, finish in zip(plan.rooms, finishes, strict=True):
        parts += [_floor(room, finish), _solid(room.box, ceiling_m, ceiling_m + 0.1, ENAMEL)]
        for wall in walls(plan, room):
            parts.append(_solid(wall, 0, ceiling_m, finish.plaster))
            # Proud of the wall only on the room's side, and not into a doorway.
            axis = int(wall[2] - wall[0] > wall[3] - wall[1])
            face = wall[axis + 2] if wall[axis] == room.box[axis] else wall[axis]
            parts.append(_solid(strip(axis, face - 0.012, face + 0.012, *wall[1 - axis :: 2]), 0, 0.09, finish.trim))
    trim = finishes[0].trim
    for door in (opening for opening in plan.openings if opening.doorway):
        parts.append(_solid(door.rect(LINING_M), LINTEL_M, ceiling_m, lintel))
        proud = LINING_M + 0.016
        parts.append(_solid(door.rect(proud, 0.07), LINTEL_M - 0.001, LINTEL_M + 0.07, trim))
        for low, high in ((door.low - 0.07, door.low + 0.001), (door.high - 0.001, door.high + 0.07)):
            parts.append(_solid(strip(door.axis, door.level - proud, door.level + proud, low, high), 0, LINTEL_M, trim))
    return parts


def empty_room() -> Scene:
    """Its walls are 3 m from the origin."""
    sides = (-3.1, -3, -3, 3), (3, -3, 3.1, 3), (-3, -3.1, 3, -3), (-3, 3, 3, 3.1)
    return Scene([_solid((-3, -3, 3, 3), -0.1, 0, WOODS[0]), *(_solid(each, 0, CEILING_M, ENAMEL) for each in sides)])


def _solid(rect: Rect, low_m: float, high_m: float, rgb: Rgb) -> Part:
    return box((*rect[:2], low_m), (*rect[2:], high_m), rgb)


def _floor(room: Room, finish: Finish) -> Part:
    x0, y0, x1, y1 = room.box
    corners = np.array([(x0, y0, 0), (x1, y0, 0), (x1, y1, 0), (x0, y1, 0)], dtype=float)
    faces = np.array([[0, 1, 2], [0, 2, 3]])
    return Part(corners, faces, finish.floor_rgb, flooring(finish.flooring), corners[:, :2] / 1.4)
