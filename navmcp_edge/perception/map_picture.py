"""The map as a picture for a planner, labelled with the ids and the coordinates that the tools take."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from navmcp_edge.core.geometry import Point, Pose
from navmcp_edge.core.intent import Exit
from navmcp_edge.core.records import UNNAMED
from navmcp_edge.core.sensing import Image
from navmcp_edge.perception.semantic_map import MapSnapshot

SIDE_PX = 768
LEGEND = "white: examined floor; yellow: floor not examined; black: obstacle; gray: unseen; axes in metres"
_UNSEEN, _FLOOR, _EXAMINED, _BLOCKED = (190, 190, 190), (255, 235, 150), (255, 255, 255), (40, 40, 40)
_BORDER_M = 2.0
_MOST_TICKS = 12


def draw_map(snapshot: MapSnapshot, exits: Sequence[Exit]) -> Image:
    grid, pose = snapshot.plan.grid, snapshot.pose
    cells = np.full((*grid.free.shape, 3), _UNSEEN, np.uint8)
    cells[grid.free], cells[grid.free & grid.examined], cells[grid.blocked] = _FLOOR, _EXAMINED, _BLOCKED
    known = np.vstack([grid.centres(*np.nonzero(grid.free | grid.blocked)), [pose.xy]])
    (left, bottom), (right, top) = known.min(axis=0) - _BORDER_M, known.max(axis=0) + _BORDER_M
    scale = SIDE_PX / max(right - left, top - bottom)
    step = 1 / (scale * grid.cell_m)
    to_cells = step, 0, (left - grid.origin[0]) / grid.cell_m, 0, -step, (top - grid.origin[1]) / grid.cell_m
    size = round((right - left) * scale), round((top - bottom) * scale)
    picture = PIL.Image.fromarray(cells).transform(size, PIL.Image.Transform.AFFINE, to_cells, fillcolor=_UNSEEN)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(SIDE_PX // 48)

    def pixel(point: Point) -> Point:
        return (point[0] - left) * scale, (top - point[1]) * scale

    def write(point: Point, words: str, colour: str, anchor: str = "mm") -> None:
        pen.text(pixel(point), words, colour, font, anchor, stroke_width=2, stroke_fill="white")

    every_m = math.ceil(SIDE_PX / scale / _MOST_TICKS)
    for x in range(math.ceil(left / every_m) * every_m, math.ceil(right), every_m):
        write((x, bottom), f"x{x}", "black", "md")
    for y in range(math.ceil(bottom / every_m) * every_m, math.ceil(top), every_m):
        write((left, y), f"y{y}", "black", "lm")
    for fence in grid.fences:
        pen.line([pixel(fence.start), pixel(fence.end)], "red", 3)
    for instance in (
        instance for instance in snapshot.instances if instance.status == "confirmed" and instance.label != "door"
    ):
        write(instance.position[:2], f"{instance.label} {instance.id}", "blue")
    for room in snapshot.plan.rooms:
        write(room.centre, f"{snapshot.places[room.id].name.replace(UNNAMED, '')} #{room.id}", "purple")
    for way in exits:
        write(way.point, way.id, "green")
    corners = (Pose(0.4), Pose(-0.3, 0.2), Pose(-0.3, -0.2))
    pen.polygon([pixel(pose.compose(corner).xy) for corner in corners], "red")
    return np.asarray(picture)
