"""One reading of the map: its rooms, doorways and frontiers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask, Point, Pose
from navmcp_edge.core.grid import NEARBY_M, Grid
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.marks import lines_near
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.mapping.coverage import Coverage, Shape, fenced_off, one_sided_shapes
from navmcp_edge.mapping.frontiers import Frontier, find_edges, frontier, hidden_floor, is_futile
from navmcp_edge.mapping.layout import Layout
from navmcp_edge.mapping.roadmap import Roadmap
from navmcp_edge.mapping.rooms import Doorway, Room, RoomIds, doorway, is_corridor, split_rooms
from navmcp_edge.mapping.stands import Stands
from navmcp_edge.mapping.wall_gaps import WallGap
from navmcp_edge.mapping.zones import split_zones

__all__ = ["Doorway", "Floorplan", "Frontier", "Room", "RoomSegmenter"]

T = TypeVar("T")

_REMEMBERED_POSES = 2000
_INNER_M = NEARBY_M - 3.0
"""A frontier is looked at from up to 3 m away, which must be in the window too."""
_FURNITURE_DEPTH_M = 1.2
"""How far from a room's open space a point inside its furniture can be."""
_RANGE_ERROR_M = 0.35
"""Noise and drift can put a thing that hangs on a wall this far behind it."""
_WIDEST_FURNITURE_M = 2.1
"""Unknown space further than this from all seen floor is more than a bed."""


class RoomSegmenter:
    """Remembers what makes one segmentation follow from the last. Use it from one thread at a time."""

    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self._ids = RoomIds()
        self._past: Floats = np.zeros((0, 3))

    def move(self, shift: MapShift) -> None:
        self._ids.move(shift)
        poses = (shift.pose(Pose(*row)) for row in self._past.tolist())
        self._past = np.reshape([(pose.x, pose.y, pose.yaw) for pose in poses], (-1, 3))

    def segment(
        self,
        grid: Grid,
        pose: Pose,
        keep_out: Mask | None = None,
        seeds: Sequence[tuple[Point, str]] = (),
        beyond: Floorplan | None = None,
    ) -> Floorplan:
        """`grid` should hold the depth seen from `pose`: frontiers are not offered the same view twice.

        `seeds` are the main pieces of furniture with their kinds of room, which help to divide the space.
        With `beyond`, an earlier plan, `grid` is only the part near the robot, and the rest is taken from that.
        """
        self._past = np.vstack([self._past[-_REMEMBERED_POSES:], (pose.x, pose.y, pose.yaw)])
        layout = Layout(grid)
        labels, gaps = split_rooms(layout, [point for point, _ in seeds])
        labels, borders = split_zones(layout, labels, seeds)
        roadmap = Roadmap(grid, self._profile, pose, keep_out)
        labels = self._ids.assign(layout, labels, partial=beyond is not None)
        return Floorplan(self._profile, grid, pose, roadmap, layout, labels, gaps, self._past, borders, beyond)


class Floorplan:
    """Never changes once made, so any thread may read it."""

    def __init__(
        self,
        profile: RobotProfile,
        grid: Grid,
        pose: Pose,
        roadmap: Roadmap,
        layout: Layout,
        labels: Ints,
        gaps: Sequence[WallGap],
        past: Floats,
        borders: Mask,
        beyond: Floorplan | None = None,
    ) -> None:
        self.grid, self.roadmap = grid, roadmap
        self.profile, self.layout = profile, layout
        self.labels = labels
        """The room of each cell of the layout, or 0."""
        self._borders = borders
        self.stands = Stands(layout, grid, roadmap, profile, pose)
        self.stand_rooms = labels[layout.grid.cells(self.stands.points)]

        edges = find_edges(layout, labels, gaps)
        self.doorways: tuple[Doorway, ...] = tuple(
            door
            for door in (doorway(layout, labels, gap) for gap in gaps)
            if all(door.rooms) or any(math.dist(door.centre, edge.point) < 1.2 for edge in edges)
        )
        found = {edge: frontier(layout, edge, self.stands, past) for edge in edges if not is_futile(layout, edge, past)}
        self.frontiers: tuple[Frontier, ...] = tuple(sorted(filter(None, found.values()), key=lambda one: one.walk_m))
        # An edge with no viewpoint lowers coverage, but keeps a room open only if the robot cannot enter that room.
        opened = {edge.room for edge, one in found.items() if one or edge.room not in self.stand_rooms}
        given_up = np.zeros_like(layout.free)
        for edge in edges:
            given_up[layout.grid.cells(edge.cells)] = not found.get(edge)
        cut_off = layout.grow(layout.space & (layout.distance_m(layout.free) > _WIDEST_FURNITURE_M), 1.0)
        self.hidden = np.where(cut_off & layout.unknown, labels, hidden_floor(layout, labels, gaps, edges))
        self.given_up = given_up
        fenced = fenced_off(layout, grid, profile, pose)
        self.fenced_off = bool(fenced.any())
        """Whether a keep-out line keeps the robot from some floor."""
        self.closing_lines = lines_near(grid.fences, layout.points(fenced), profile.length_m)
        opened |= set(labels[fenced].tolist())
        self.coverage = Coverage(layout, grid, labels, self.hidden, fenced)
        self.shapes: tuple[Shape, ...] = tuple(
            one_sided_shapes(layout, grid, self.coverage.floor, self.stands, profile)
        )
        self.rooms: tuple[Room, ...] = tuple(self._describe(opened, pose))
        self.beyond = beyond
        """If this is of only the surroundings, the plan of the rest. Its lists are then whole, but not its layers."""
        if beyond:
            self._take_in(beyond)

    def _take_in(self, older: Floorplan) -> None:
        def merged(near: Iterable[T], far: Iterable[T], at: Callable[[T], Point]) -> tuple[T, ...]:
            return *(one for one in near if self._holds(at(one))), *(one for one in far if not self._holds(at(one)))

        self.doorways = merged(self.doorways, older.doorways, lambda door: door.centre)
        self.frontiers = merged(self.frontiers, older.frontiers, lambda edge: edge.point)
        self.shapes = merged(self.shapes, older.shapes, lambda shape: shape.point)
        self.fenced_off, self.closing_lines = older.fenced_off, older.closing_lines
        # A room that the window cuts seems smaller than it is, so it keeps its older figures.
        points = self.layout.points(self.labels > 0)
        cut = set(self.labels[self.labels > 0][np.abs(points - self.stands.pose.xy).max(axis=1) > _INNER_M].tolist())
        rooms = {room.id: room for room in older.rooms}
        rooms |= {room.id: room for room in self.rooms if room.id not in cut or room.id not in rooms}
        self.rooms = tuple(rooms.values())
        if older.beyond and older.stands.pose.distance_to(older.beyond.stands.pose.xy) < _INNER_M / 2:
            self.beyond = older.beyond

    def _holds(self, point: Point) -> bool:
        """Whether a point is far enough inside a partial plan to be unaffected by the window's edge."""
        return max(abs(point[0] - self.stands.pose.x), abs(point[1] - self.stands.pose.y)) <= _INNER_M

    def room(self, room_id: int) -> Room | None:
        return next((room for room in self.rooms if room.id == room_id), None)

    def room_at(self, point: Point, seen_from: Point | None = None) -> int | None:
        """The room that holds a point, which may be in furniture or on a wall. `seen_from` settles which side."""
        layout = self.layout
        if not all(map(math.isfinite, point)):
            return None
        if self.beyond and not self._holds(point):
            return self.beyond.room_at(point, seen_from)
        if seen_from is not None and (range_m := math.dist(point, seen_from)) > layout.cell_m:
            steps_m = np.arange(0, min(range_m, _FURNITURE_DEPTH_M + _RANGE_ERROR_M), layout.cell_m / 2)
            cells = layout.rays(np.array(point), np.subtract(seen_from, point) / range_m, steps_m)
            walls = np.flatnonzero(layout.solid.take(cells) & (steps_m <= _RANGE_ERROR_M))
            found = self.labels.take(cells[walls[-1] if len(walls) else 0 :])
            if found.any():
                return int(found[found > 0][0])
        row, column = (int(index) for index in layout.grid.cells(point))
        reach = round(_FURNITURE_DEPTH_M / layout.cell_m)
        bottom, left = max(row - reach, 0), max(column - reach, 0)
        rows, columns = np.nonzero(self.labels[bottom : row + reach + 1, left : column + reach + 1])
        off_m = np.linalg.norm(layout.grid.centres(rows + bottom, columns + left) - point, axis=1)
        if not len(off_m) or off_m.min() > _FURNITURE_DEPTH_M:
            return None
        return int(self.labels[rows[off_m.argmin()] + bottom, columns[off_m.argmin()] + left])

    def between_zones(self, point: Point) -> bool:
        """Whether a point is too near the border of two parts of an open plan to be put in either."""
        if self.beyond and not self._holds(point):
            return self.beyond.between_zones(point)
        return bool(self._borders[self.layout.grid.cells(point)])

    def room_mask(self, ids: Iterable[int], grid: Grid) -> Mask:
        """The cells of these rooms on the grid of any snapshot."""
        rows, columns = (np.arange(size) for size in grid.free.shape)
        ours = self.layout.grid
        our_rows, our_columns = ours.cells(grid.centres(rows, rows))[0], ours.cells(grid.centres(columns, columns))[1]
        return np.asarray(np.isin(self.labels, list(ids))[np.ix_(our_rows, our_columns)])

    def walk_m(self, point: Point) -> float:
        """To the reachable cell nearest the point; infinite if there is none within the depth of furniture."""
        if not all(map(math.isfinite, point)):
            return math.inf
        row, column = (int(index) for index in self.grid.cells(point))
        reach = round((_FURNITURE_DEPTH_M + 0.3) / self.grid.cell_m)
        bottom, left = max(row - reach, 0), max(column - reach, 0)
        walks_m = self.roadmap.walk_m[bottom : row + reach + 1, left : column + reach + 1]
        rows, columns = np.nonzero(np.isfinite(walks_m))
        centres = self.grid.centres(rows + bottom, columns + left)
        off_m = np.linalg.norm(centres - point, axis=1)
        if not (off_m <= reach * self.grid.cell_m).any():
            return math.inf
        best = (off_m + (self.labels[self.layout.grid.cells(centres)] != self.room_at(point))).argmin()
        return float(walks_m[rows[best], columns[best]])

    def spots_within(self, least_m: float, most_m: float) -> list[Point]:
        """Places with room to turn, this far away on foot."""
        stands = self.stands
        chosen = (stands.walk_m > least_m) & (stands.walk_m <= most_m) & ~stands.cramped
        return [(x, y) for x, y in stands.points[chosen].tolist()]

    def _describe(self, opened: set[int | None], pose: Pose) -> Iterable[Room]:
        layout = self.layout
        inside = np.flatnonzero(self.labels)
        ids = self.labels.take(inside)
        depth_m = layout.distance_m(~layout.free) + 0.5 * np.minimum(layout.to_solid_m, 3.0)
        trodden = layout.trodden.copy()
        trodden[layout.grid.cells(pose.xy)] = True
        for room_id in np.unique(ids).tolist():
            cells = inside[ids == room_id]
            floor = cells[layout.open_floor.take(cells)]
            floor = floor if len(floor) else cells
            x, y = layout.grid.centres(*divmod(int(floor[depth_m.take(floor).argmax()]), trodden.shape[1])).tolist()
            doors = sum(room_id in door.rooms for door in self.doorways)
            yield Room(
                id=room_id,
                area_m2=len(cells) * layout.cell_m**2,
                centre=(x, y),
                corridor=is_corridor(layout, cells, doors),
                coverage=self.coverage.share(room_id),
                open=room_id in opened,
                entered=bool(trodden.take(cells).any()),
            )
