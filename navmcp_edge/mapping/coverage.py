"""What of each room has been examined: its floor, what is above its furniture and walls, and each large shape."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask, Point, Pose
from navmcp_edge.core.grid import SIDES, Grid
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.reach import EXAMINED_WIDTH, STANDS_OUT_M, TOP_M
from navmcp_edge.core.sensing import Intrinsics, View
from navmcp_edge.mapping.canvas import CELL_M
from navmcp_edge.mapping.layout import Layout, components
from navmcp_edge.mapping.occupancy import STAND_BACK_M
from navmcp_edge.mapping.roadmap import Roadmap
from navmcp_edge.mapping.stands import Stands

_OCCLUSION_M = 0.4
"""Depth that ends no further short of a point than this is of the thing that would stand there."""
_LARGE_M = 0.5
"""Anything smaller is taken to look much the same from every side."""


@dataclass(frozen=True, slots=True)
class Shape:
    """A large piece of furniture that has been examined from one side only."""

    point: Point
    width_m: float
    room: int
    view: Pose
    """A reachable pose that faces it from another side."""
    walk_m: float


class Coverage:
    def __init__(self, layout: Layout, grid: Grid, labels: Ints, hidden: Ints, fenced: Mask) -> None:
        """`hidden` gives the room of each unknown cell that is probably floor."""
        self.floor: Ints = labels * layout.open_floor
        missing = (layout.open_floor & (~layout.examined | fenced)) | (hidden > 0)
        if (radius_m := grid.reach.least_m / 4) >= layout.cell_m:
            # A gap counts only if the thing could fit in it, together with the furniture beside it.
            covered = ~(missing | (layout.space & ~layout.free))
            missing &= layout.grow(~layout.grow(covered, radius_m), radius_m)
        self.missing: Ints = np.where(hidden > 0, hidden, self.floor) * missing
        """The room of each cell of floor that is still to be examined."""
        faces = layout.spread_labels(self.floor, layout.blocked & layout.bulk, layout.cell_m) * layout.blocked
        faces *= grid.reach.look_up
        seen_high = np.zeros_like(missing) if grid.examined_high is None else layout.shrink(grid.examined_high)
        self.missing_high: Ints = faces * ~layout.grow(seen_high, layout.cell_m)
        """The same for the faces of furniture and walls, over which something may stand or hang."""
        layers = self.missing, self.floor, hidden, self.missing_high, faces
        self._cells = np.array([np.bincount(layer.ravel(), minlength=labels.max() + 1) for layer in layers]).T.tolist()

    def share(self, room: int) -> float:
        """The lesser of the shares examined at the floor and above it."""
        return min(self.floor_share(room), self.high_share(room))

    def floor_share(self, room: int) -> float:
        missing, floor, hidden, _, _ = self._counts(room)
        return 1 - missing / max(floor + hidden, 1)

    def high_share(self, room: int) -> float:
        *_, missing, faces = self._counts(room)
        return 1 - missing / max(faces, 1)

    def _counts(self, room: int) -> list[int]:
        return self._cells[room] if room < len(self._cells) else [0] * 5


def high_points_in_view(view: View, range_m: float) -> Floats:
    """N x 2: the spots over which the air at `TOP_M` is in the colour picture, in range, and behind nothing."""
    ahead, aside = np.mgrid[0 : range_m + 1 : 0.7 * CELL_M, -range_m : range_m : 0.7 * CELL_M]
    points = np.stack([ahead.ravel(), aside.ravel(), np.full(ahead.size, TOP_M)], axis=-1)
    points = points[np.linalg.norm(points[:, :2] - view.to_body[:2, 3], axis=1) <= range_m]
    pixels, _, shown = _pixels(points, view.intrinsics, view.to_body)
    shown &= _pixels(points - (STANDS_OUT_M, 0, 0), view.intrinsics, view.to_body)[0][:, 1] > 0
    points = points[shown & (np.abs(2 * pixels[:, 0] / view.intrinsics.width - 1) <= EXAMINED_WIDTH)]
    pixels, depth_m, shown = _pixels(points, view.depth.intrinsics, view.depth.to_body)
    measured_m = view.depth.range_m[pixels[:, 1], pixels[:, 0]]
    # No depth is a window, a screen or something far off, none of which hides the point.
    hidden = shown & (measured_m > 0) & (measured_m < depth_m - _OCCLUSION_M)
    return view.pose.to_parent(points[~hidden, :2])


def _pixels(points: Floats, lens: Intrinsics, to_body: Floats) -> tuple[Ints, Floats, Mask]:
    """Each point's column and row, clipped; its depth; and whether it is in the picture."""
    optical = (points - to_body[:3, 3]) @ to_body[:3, :3]
    exact = optical[:, :2] / np.maximum(optical[:, 2:], 1e-3) * (lens.fx, lens.fy) + (lens.cx, lens.cy)
    pixels = np.rint(exact).astype(np.intp)
    clipped = np.clip(pixels, 0, (lens.width - 1, lens.height - 1))
    return clipped, optical[:, 2], (pixels == clipped).all(axis=1) & (optical[:, 2] > 0)


def fenced_off(layout: Layout, grid: Grid, profile: RobotProfile, pose: Pose) -> Mask:
    """The floor that only a keep-out line keeps the robot from."""
    if not grid.fences:
        return np.zeros_like(layout.free)
    x, y = np.moveaxis(layout.grid.centres(*np.indices(layout.free.shape)), -1, 0)
    lines = np.any([fence.distance_m(x, y) <= layout.cell_m for fence in grid.fences], axis=0)
    within, without = (
        layout.shrink(np.isfinite(Roadmap(each, profile, pose).walk_m)) for each in (grid, replace(grid, fences=()))
    )
    # Floor in the margin on the robot's side of a line can still be seen, so it is not fenced off.
    margin_m = max(fence.margin_m for fence in grid.fences) + profile.length_m
    this_side = layout.spread(within, layout.free & ~lines, margin_m)
    return layout.spread(without & ~this_side & ~lines, layout.free & ~lines & ~this_side, profile.width_m)


def one_sided_shapes(layout: Layout, grid: Grid, floor: Ints, stands: Stands, profile: RobotProfile) -> Iterator[Shape]:
    """From its end a sofa is a narrow box. A shape with no other side that the robot can get to is left out."""
    if grid.reach.least_m < _LARGE_M or grid.sides is None:
        return
    furniture = layout.blocked & ~layout.grow(layout.wall, layout.cell_m)
    # A side seen at a glancing angle is mapped as a dotted line.
    parts = components(layout.grow(furniture, layout.cell_m), 8)[0] * furniture
    rooms = layout.spread_labels(floor, furniture, 2 * layout.cell_m)
    rows, columns = np.nonzero(grid.blocked & (grid.sides > 0))
    sides = np.zeros(parts.max() + 1, np.uint8)
    np.bitwise_or.at(sides, parts[layout.grid.cells(grid.centres(rows, columns))], grid.sides[rows, columns])
    for part in np.flatnonzero(np.bincount(parts.ravel())[1:] * layout.cell_m >= _LARGE_M) + 1:
        seen = np.flatnonzero(np.unpackbits(sides[part], bitorder="little"))
        own = parts == part
        if _sides_apart(seen[:, None], seen).max(initial=0) > 1 or not rooms[own].any():
            continue
        points = layout.points(own)
        depth_m, width_m = sorted(side + layout.cell_m for side in cv2.minAreaRect(points.astype(np.float32))[1])
        # A stretch of wall whose height has not been seen is no furniture.
        wall = depth_m < 3 * layout.cell_m and layout.solid[own].mean() > 0.5 and width_m > grid.reach.least_m
        if wall or width_m < max(_LARGE_M, grid.reach.least_m / 2):
            continue
        centre = points.mean(axis=0)
        way = centre - stands.points
        range_m = np.linalg.norm(way, axis=1) - profile.camera.forward_m
        side = np.floor(np.arctan2(way[:, 1], way[:, 0]) / math.tau * SIDES).astype(int) % SIDES
        usable = (_sides_apart(side[:, None], seen).min(axis=1, initial=SIDES) > 1) & ~stands.cramped
        usable &= (range_m > STAND_BACK_M + width_m / 2) & (range_m < grid.reach.range_m - 0.5)
        index = np.flatnonzero(usable)
        index = index[layout.in_sight(stands.points[index], centre, layout.bulk & ~own, layout.cell_m)]
        if len(index):
            best, (x, y) = int(index[stands.walk_m[index].argmin()]), centre.tolist()
            room = int(np.bincount(rooms[own & (rooms > 0)]).argmax())
            yield Shape((x, y), width_m, room, stands.facing(best, centre), float(stands.walk_m[best]))


def _sides_apart(one: Ints, other: Ints) -> Ints:
    return np.asarray(np.abs((one - other + SIDES // 2) % SIDES - SIDES // 2))
