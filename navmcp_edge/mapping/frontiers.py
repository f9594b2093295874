"""Edges of the known floor past which there is room for something that matters."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Point, Pose
from navmcp_edge.mapping.layout import Layout, components, directions
from navmcp_edge.mapping.rooms import gap_lines, sides
from navmcp_edge.mapping.stands import Stands
from navmcp_edge.mapping.wall_gaps import WallGap

_HALF_OPENING_M = 0.28
"""Unknown space narrower than twice this is a crack in a wall, or the strip behind furniture."""
_POCKET_M2 = 0.8
"""Less unknown floor than this is a shadow, or a hole in the depth."""
_SOFA_DEPTH_M, _SOFA_M2 = 1.1, 3.0
_LONGEST_M = 2.5
"""About what one view takes in."""
_SHADOW_M = 0.5
BEYOND_M = 1.5
"""How far past a frontier the unknown is taken to be floor of the same room."""
_VIEW_RANGE_M = (0.9, 1.4, 3.0)
"""Least, best and most, from the body's centre. Floor is first seen at 1.1 m, and rays fly over what is nearer."""
_LOOK_RAD = math.radians(30)
_FUTILE_LOOKS = 2
"""Unknown space that was in plain view from this many places returns no depth, and never will."""


@dataclass(frozen=True, slots=True)
class Frontier:
    point: Point
    view: Pose
    """A reachable pose that faces it."""
    width_m: float
    room: int | None
    walk_m: float
    """To `view`."""


@dataclass(frozen=True, eq=False)
class Edge:
    """A frontier before it is known whether the robot can get to see it."""

    point: Floats
    targets: Floats
    """Unknown spots just past it, the nearest first."""
    cells: Floats
    width_m: float
    room: int | None


def find_edges(layout: Layout, labels: Ints, gaps: Sequence[WallGap]) -> list[Edge]:
    to_things_m = layout.distance_m(layout.bulk)
    roomy = layout.unknown & (to_things_m >= _HALF_OPENING_M)
    thick = layout.grow(roomy & ~layout.grow(layout.free, layout.cell_m), layout.cell_m) & roomy
    parts, stats = components(layout.grow(thick, 0.2) & layout.unknown)
    area_m2 = stats[:, 4] * layout.cell_m**2
    # A narrow pocket that rays have crossed to the wall behind is the furniture itself, seen from the front only.
    leads_on = np.bincount(parts[thick & (~layout.space | (to_things_m > _SOFA_DEPTH_M / 2))], minlength=len(stats)) > 2
    thick &= (area_m2 >= np.where(leads_on, _POCKET_M2, _SOFA_M2)).take(parts)
    wide_floor = layout.open_floor & (layout.to_blocked_m >= 0.2)
    rim = wide_floor & layout.grow(thick, layout.cell_m)
    beyond = layout.points(layout.spread(rim, thick, 0.9) & thick & ~layout.grow(layout.free, 0.2))

    points, rooms = layout.points(rim), labels[rim]
    stretch = components(layout.grow(rim, layout.cell_m), 8)[0][rim]
    edges = []
    for gap in gaps:  # An edge in a doorway belongs to the room behind it.
        offset = points - gap.centre
        in_door = (np.abs(offset @ gap.normal) < 0.35) & (np.linalg.norm(offset, axis=1) < gap.width_m / 2 + 0.1)
        if in_door.any():
            probes = layout.rays(gap.centre, np.array([-gap.normal, gap.normal]), np.arange(0.2, 0.9, 0.1))
            rooms[in_door] = sides(layout, labels, gap)[int(layout.unknown.take(probes).sum(axis=1).argmax())]
    for index, room in sorted(set(zip(stretch.tolist(), rooms.tolist(), strict=True))):
        for cells in _pieces(points[(stretch == index) & (rooms == room)]):
            point = cells[np.linalg.norm(cells - cells.mean(axis=0), axis=1).argmin()]
            off_m = np.linalg.norm(beyond - point, axis=1)
            near = beyond[off_m < 1.0][np.argsort(off_m[off_m < 1.0], kind="stable")]
            near = near[layout.in_sight(near, point, layout.bulk)]
            if len(near):  # A narrow strip of floor has unknown on both sides, and one view faces only one.
                near = near[(near - point) @ (near[0] - point) > 0]
            if len(cells) >= 2 and len(near) >= 6:
                width_m = float(np.linalg.norm(np.ptp(cells, axis=0))) + 2 * layout.cell_m
                edges.append(Edge(point, near[:: len(near) // 6], cells, width_m, room or None))
    return edges


def hidden_floor(layout: Layout, labels: Ints, gaps: Sequence[WallGap], edges: Sequence[Edge]) -> Ints:
    """The room of each unknown cell that is probably floor: past an edge, or in a shadow too small to have one."""
    unknown = layout.unknown & ~layout.grow(layout.blocked | layout.solid, layout.cell_m)
    seeds = np.zeros_like(labels)
    for edge in edges:
        seeds[layout.grid.cells(edge.cells)] = edge.room or 0
    far = layout.spread_labels(seeds, unknown | layout.grow(seeds > 0, layout.cell_m), BEYOND_M - _SHADOW_M)
    shore = layout.open_floor & (layout.to_blocked_m >= _HALF_OPENING_M) & ~layout.grow(gap_lines(layout, gaps), 0.3)
    return layout.spread_labels(np.where(shore, labels, far), unknown, _SHADOW_M) * unknown


def is_futile(layout: Layout, edge: Edge, past: Floats) -> bool:
    """Whether looking has failed to open it up. `past` is N x 3: the poses that the robot has had."""
    looks = _looks(layout, edge, past)
    return len(looks) >= _FUTILE_LOOKS and float(np.linalg.norm(np.ptp(looks, axis=0))) > 0.7


def frontier(layout: Layout, edge: Edge, stands: Stands, past: Floats) -> Frontier | None:
    """None if there is nowhere new to see it from."""
    aim = edge.targets.mean(axis=0)
    least_m, best_m, most_m = _VIEW_RANGE_M
    range_m = np.linalg.norm(stands.points - aim, axis=1)
    usable = (range_m <= most_m) & ((range_m >= least_m) | stands.here)
    been = _facing(past, aim)
    index = np.flatnonzero(usable)
    if len(been):
        index = index[np.linalg.norm(stands.points[index, None] - been, axis=-1).min(axis=1) > 0.3]
    if not len(index):
        return None
    shown = layout.in_sight(stands.points[index, None], edge.targets, layout.blocked).mean(axis=1)
    cost = 0.4 * stands.walk_m[index] + np.abs(range_m[index] - best_m) + 3 * (1 - shown) + 2 * stands.cramped[index]
    if shown.max() < 0.25:
        return None
    best = index[np.where(shown >= 0.25, cost, np.inf).argmin()]
    x, y = edge.point.tolist()
    return Frontier((x, y), stands.facing(best, aim), edge.width_m, edge.room, float(stands.walk_m[best]))


def _facing(past: Floats, aim: Floats) -> Floats:
    """The places from which the robot has faced `aim`, near enough to see floor there."""
    way = aim - past[:, :2]
    range_m = np.linalg.norm(way, axis=1)
    ahead = (way * directions(past[:, 2])).sum(axis=1) >= range_m * math.cos(_LOOK_RAD)
    places: Floats = past[ahead & (range_m <= _VIEW_RANGE_M[2]), :2]
    return places


def _looks(layout: Layout, edge: Edge, past: Floats) -> Floats:
    places = _facing(past, edge.targets.mean(axis=0))[-40:]
    looks: Floats = places[layout.in_sight(places[:, None], edge.targets, layout.blocked).mean(axis=1) > 0.8]
    return looks


def _pieces(points: Floats) -> Iterator[Floats]:
    extent = np.ptp(points, axis=0)
    if np.linalg.norm(extent) <= _LONGEST_M:
        yield points
        return
    along = points[:, extent.argmax()]
    first = along < (along.min() + along.max()) / 2
    yield from _pieces(points[first])
    yield from _pieces(points[~first])
