"""The map as a few outlines: small enough to keep with every mission, and all that a drawing of it needs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from navmcp_edge.core.geometry import Mask, Point, Pose
from navmcp_edge.core.marks import Fence, NamedPlace
from navmcp_edge.core.records import Json
from navmcp_edge.perception.semantic_map import SemanticMap

_STRAIGHTEN_CELLS = 0.9
_SPECK = np.ones((3, 3), np.uint8)


def sketch(semantic_map: SemanticMap, pose: Pose, path: Sequence[Point]) -> Json:
    """Changes nothing in the map, and may be called from any thread.

    An outline is a flat list of column, row, column, row ... of the cells along its edge. All else is in metres.
    """
    grid, snapshot = semantic_map.occupancy.snapshot(), semantic_map.latest
    floor, plan = _filled(grid.free), snapshot.plan if snapshot else None
    while plan and plan.beyond:  # Only a whole plan has every room's outline.
        plan = plan.beyond
    rooms = [
        {
            "name": snapshot.places[room.id].name,
            "at": _rounded(room.centre),
            "area_m2": round(room.area_m2, 1),
            "coverage": round(room.coverage, 2),
            "outlines": _outlines(plan.room_mask([room.id], grid), holes=False),
        }
        for room in (snapshot.plan.rooms if snapshot else ())
        if snapshot and plan
    ]
    return sketch_of_marks(pose, grid.fences, semantic_map.named) | {
        "origin": _rounded(grid.origin),
        "cell_m": grid.cell_m,
        "floor": _outlines(floor),
        "searched": _outlines(_filled(grid.examined) & floor),
        "obstacles": _outlines(grid.blocked),
        "walls": _outlines(grid.wall & ~grid.free),
        "rooms": rooms,
        "frontiers": [_rounded(edge.point) for edge in snapshot.plan.frontiers] if snapshot else [],
        "objects": [
            {"id": thing.id, "label": thing.label, "status": thing.status, "at": _rounded(thing.position[:2])}
            for thing in semantic_map.objects.instances
            if thing.status != "rejected"
        ],
        "path": [_rounded(point) for point in path],
    }


def sketch_of_marks(pose: Pose, fences: Iterable[Fence], places: Iterable[NamedPlace] = ()) -> Json:
    """All that there is to draw before anything has been mapped."""
    return {
        "pose": _rounded((pose.x, pose.y, pose.yaw)),
        "lines": [
            {"start": _rounded(f.start), "end": _rounded(f.end), "margin_m": round(f.margin_m, 2), "number": f.number}
            for f in fences
        ],
        "places": [{"name": place.name, "at": _rounded(place.point)} for place in places],
        "objects": [],
        "path": [],
    }


def _filled(cells: Mask) -> Mask:
    return cv2.morphologyEx(cells.astype(np.uint8), cv2.MORPH_CLOSE, _SPECK) > 0


def _outlines(cells: Mask, *, holes: bool = True) -> list[list[int]]:
    mode = cv2.RETR_LIST if holes else cv2.RETR_EXTERNAL
    found, _ = cv2.findContours(cells.astype(np.uint8), mode, cv2.CHAIN_APPROX_SIMPLE)
    straightened = (cv2.approxPolyDP(outline, _STRAIGHTEN_CELLS, closed=True) for outline in found)
    return [list(map(int, outline.ravel().tolist())) for outline in straightened]


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(float(value), 2) for value in values]
