"""Rooms: the space inside walls, cut at the gaps that really divide it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask, Point
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.mapping.layout import Layout, components
from navmcp_edge.mapping.wall_gaps import DOOR_WIDTH_M, WIDEST_LEAF_M, WallGap, find_gaps

_CRACK_M = 0.22
"""Half the widest hole that noise and drift leave in a wall."""
_GLIMPSE_M2 = 0.5
"""Less than this seen through a door is not yet a room."""
_CLOSET_M2, _RECESS_M2, _ALCOVE_M2 = 1.0, 2.5, 5.0
"""A smaller walled space is part of its neighbour: behind a framed door, another door, and a wider opening."""
_CORRIDOR_WIDTH_M = 2.1
_RETIRED_IDS = 20
_ALONG, _ASIDE_M = np.linspace(0.25, 0.75, 5)[:, None], np.array([-0.4, -0.3, -0.2, 0.2, 0.3, 0.4])
"""Where the rooms on either side of a gap are sampled."""


@dataclass(frozen=True, slots=True)
class Room:
    id: int
    area_m2: float
    centre: Point
    """A free spot well inside."""
    corridor: bool
    coverage: float
    """The share that has been examined, counting floor that is thought to be hidden."""
    open: bool
    """An open frontier is inside it, or floor behind a keep-out line."""
    entered: bool


@dataclass(frozen=True, slots=True)
class Doorway:
    centre: Point
    width_m: float
    rooms: tuple[int | None, int | None]
    """None where too little has been seen."""
    normal_rad: float
    """The heading that leads from the first room to the second."""


def split_rooms(layout: Layout, seeds: Sequence[Point] = ()) -> tuple[Ints, list[WallGap]]:
    """A label for each cell, 0 outside every room, and the gaps that lie between rooms.

    `seeds` are the main pieces of furniture. A space that holds one behind a door is a room, however small.
    """
    gaps = find_gaps(layout)
    unseen = layout.grow(~layout.space & (layout.to_solid_m > _CRACK_M), layout.cell_m)
    while True:
        pieces = _Pieces(layout, _cut(layout, gaps), gaps, unseen, seeds)
        if not (needless := pieces.needless_gaps()):
            return _filled(layout, pieces.labels, gaps), gaps
        gaps = [gap for gap in gaps if gap not in needless]


def sides(layout: Layout, labels: Ints, gap: WallGap) -> tuple[int, int]:
    """The labels just behind a gap and just ahead of it along its normal."""
    along = gap.jambs[0] + _ALONG * (gap.jambs[1] - gap.jambs[0])
    found = labels.take(layout.rays(along, gap.normal, _ASIDE_M))
    behind, ahead = (np.bincount(side[side > 0], minlength=1).argmax() for side in (found[:, :3], found[:, 3:]))
    return int(behind), int(ahead)


def doorway(layout: Layout, labels: Ints, gap: WallGap) -> Doorway:
    behind, ahead = sides(layout, labels, gap)
    (x, y), (dx, dy) = gap.centre.tolist(), gap.normal.tolist()
    return Doorway((x, y), gap.width_m, (behind or None, ahead or None), math.atan2(dy, dx))


def is_corridor(layout: Layout, cells: Ints, doors: int) -> bool:
    """Long and narrow, or mostly doors. `cells` are flat."""
    area_m2, width_m = len(cells) * layout.cell_m**2, _breadth_m(layout.to_solid_m.take(cells))
    if width_m > _CORRIDOR_WIDTH_M or layout.free.take(cells).mean() < 0.8:
        return False
    outline = np.stack(np.divmod(cells, layout.free.shape[1]), axis=-1).astype(np.int32)
    short_m, long_m = sorted((side + 1) * layout.cell_m for side in cv2.minAreaRect(outline)[1])
    bent = area_m2 < 0.55 * short_m * long_m and doors >= 2
    length_m = long_m + (short_m - width_m) * bent
    aspect = length_m / max(width_m, area_m2 / length_m)
    return bool((length_m >= 3 and aspect >= (2.5 if doors >= 2 else 3.5)) or (doors >= 3 and area_m2 <= 2 * doors))


def _breadth_m(to_solid_m: Floats) -> float:
    """How wide a space is between its walls, from each of its cells' distance to one."""
    widest = -1 - len(to_solid_m) // 16
    return 2 * float(np.partition(to_solid_m, widest)[widest])


def gap_lines(layout: Layout, gaps: Sequence[WallGap]) -> Mask:
    lines = np.zeros(layout.space.shape, np.uint8)
    for gap in gaps:
        (row, end_row), (column, end_column) = (index.tolist() for index in layout.grid.cells(gap.jambs))
        cv2.line(lines, (column, row), (end_column, end_row), 1)
    return lines > 0


def _cut(layout: Layout, gaps: list[WallGap]) -> Ints:
    """Labels for the rooms' cores, which keep clear of walls and so do not leak through cracks in them."""
    cores, stats = components(layout.space & ~gap_lines(layout, gaps) & (layout.to_solid_m > _CRACK_M))
    floor_m2 = np.bincount(cores[layout.open_floor], minlength=len(stats)) * layout.cell_m**2
    kept = (stats[:, 4] * layout.cell_m**2 >= _GLIMPSE_M2) & (floor_m2 >= _GLIMPSE_M2 / 2)
    kept[0] = False
    return np.asarray((np.cumsum(kept) * kept).astype(np.uint16).take(cores))


def _filled(layout: Layout, cores: Ints, gaps: list[WallGap]) -> Ints:
    lines = gap_lines(layout, gaps)
    return layout.spread_labels(layout.spread_labels(cores, layout.space & ~lines, 0.7), lines, layout.cell_m)


class _Pieces:
    """What one set of gaps cuts the space into."""

    def __init__(self, layout: Layout, cores: Ints, gaps: list[WallGap], unseen: Mask, seeds: Sequence[Point]) -> None:
        self.labels, self._layout, self._unseen = cores, layout, unseen
        self._sides = {gap: sides(layout, cores, gap) for gap in gaps}
        filled = layout.spread_labels(cores, layout.space & (layout.to_solid_m <= _CRACK_M), 0.2)
        self._furnished = {int(filled[layout.grid.cells(seed)]) for seed in seeds}
        cells = np.flatnonzero(filled > 0)
        labels, to_solid_m = filled.take(cells), layout.to_solid_m.take(cells)
        self._area_m2 = np.bincount(labels, minlength=1) * layout.cell_m**2
        by_unseen = labels[unseen.take(cells)]
        self._walled = np.bincount(by_unseen, minlength=len(self._area_m2)) * layout.cell_m < 0.6
        self._width_m = [math.inf] + [_breadth_m(to_solid_m[labels == label]) for label in range(1, len(self._walled))]

    def needless_gaps(self) -> list[WallGap]:
        found = {gap for gap in self._sides if self._divides_nothing(gap)}
        found = found or {gap for label in np.flatnonzero(self._walled[1:]) if (gap := self._nook_gap(int(label) + 1))}
        needless: list[WallGap] = []
        # Of two gaps close together drop only the less likely: the other may then be needed.
        for gap in reversed(self._sides):
            if gap in found and all(math.dist(gap.centre, other.centre) > 1.3 for other in needless):
                needless.append(gap)
        return needless

    def _divides_nothing(self, gap: WallGap) -> bool:
        behind, ahead = self._sides[gap]
        if behind == ahead:
            return True
        if behind and ahead:  # A gap as wide as the space on both sides is only a line across a corridor.
            slack_m = (0.3 if gap.width_m > WIDEST_LEAF_M else 0.0) + (0.0 if gap.framed else 0.15)
            return max(self._width_m[behind], self._width_m[ahead]) < min(_CORRIDOR_WIDTH_M, gap.width_m + slack_m)
        way = gap.normal * (1 if behind else -1)
        beyond = self._layout.rays(gap.centre, way, np.arange(0.1, 0.85 if gap.framed else 1.2, 0.07))
        leads_on = self._unseen.take(beyond).any() and not self._layout.solid.take(beyond).any()
        return not (leads_on and gap.whole and gap.in_line and (gap.framed or gap.width_m <= WIDEST_LEAF_M))

    def _nook_gap(self, label: int) -> WallGap | None:
        """The least likely gap of a space too small to be a room. Losing all at once could join two real rooms."""
        gaps = [gap for gap, pair in self._sides.items() if label in pair]
        unframed = [gap for gap in gaps if not gap.framed]
        dead_end = len({other for gap in gaps for other in self._sides[gap]}) == 2
        if dead_end and sum(gap.width_m for gap in gaps) > (WIDEST_LEAF_M if unframed else DOOR_WIDTH_M[1]):
            return gaps[-1] if self._area_m2[label] < _ALCOVE_M2 else None
        if label in self._furnished:
            return None
        if unframed:
            return unframed[-1] if self._area_m2[label] < _RECESS_M2 else None
        return gaps[-1] if dead_end and self._area_m2[label] < _CLOSET_M2 else None


class RoomIds:
    """Gives each room the id of the one that it most overlaps, even if that one had been merged away for a while."""

    def __init__(self) -> None:
        self._last_seen: dict[int, Floats] = {}
        self._current: set[int] = set()
        self._fresh = itertools.count(1)

    def move(self, shift: MapShift) -> None:
        for room_id, points in self._last_seen.items():
            self._last_seen[room_id] = shift.near(tuple(points.mean(axis=0))).to_parent(points)

    def assign(self, layout: Layout, labels: Ints, *, partial: bool = False) -> Ints:
        """With `partial`, the layout is of only some of the map, and rooms that are known keep their extent."""
        cells = np.bincount(labels.ravel())
        claims, (left, bottom), (right, top) = [], layout.grid.origin, layout.grid.centres(*labels.shape)
        for room_id, points in self._last_seen.items():
            x, y = points[:: len(points) // 32 + 1].T
            if partial and not ((x > left) & (x < right) & (y > bottom) & (y < top)).any():
                continue
            shared = np.bincount(labels[layout.grid.cells(points)], minlength=len(cells))
            for label in (np.flatnonzero(shared[1:] >= 0.3 * np.minimum(cells[1:], len(points))) + 1).tolist():
                claims.append((shared[label] * (1.0 if room_id in self._current else 0.5), room_id, label))
        ids = np.zeros(len(cells), np.int32)
        for _, room_id, label in sorted(claims, reverse=True):
            if not ids[label] and room_id not in ids:
                ids[label] = room_id
        by_label = np.split(np.argsort(labels, axis=None, kind="stable"), cells.cumsum()[:-1])
        for label in range(1, len(cells)):
            if not (partial and ids[label]):
                ids[label] = ids[label] or next(self._fresh)
                self._last_seen[int(ids[label])] = layout.grid.centres(*np.divmod(by_label[label], labels.shape[1]))
        self._current = set(ids[1:].tolist()) | (self._current if partial else set())
        for room_id in sorted(self._last_seen.keys() - self._current)[:-_RETIRED_IDS]:
            del self._last_seen[room_id]
        return ids.take(labels)
