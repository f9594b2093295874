"""Gaps in walls: the places where one room may end and the next begin.

Nothing here assumes that walls are square to the axes or to each other.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from navmcp_edge.core.geometry import Floats, Mask
from navmcp_edge.mapping.layout import Layout, components

DOOR_WIDTH_M = (0.55, 1.45)
"""Between the middles of the jambs' cells, which is within a cell of the clear width."""
WIDEST_LEAF_M = 1.1
"""Most doors are narrower than this, and most corridors wider."""
ARCH_WIDTH_M = 2.0
"""A wider opening is not a division. One wider than a door needs a wall in line on both sides, or a corridor."""
_WALL_LENGTH_M = 0.7
"""Lamps, plants and pillars are shorter."""
_SPAN_REACH_M = 2.0
_THROAT_M = 1.2
_DEPTHS_M = np.array([0.35, 0.55, 0.8, 1.2, 1.7, 2.2])
"""How far before and behind a gap the room to either hand is measured."""


@dataclass(frozen=True, eq=False)
class WallGap:
    jambs: Floats
    """2 x 2."""
    in_line: int
    """From how many of its jambs wall runs on in the line of the gap."""
    whole: bool = True
    """Otherwise one jamb has not been seen, and stands where the unknown begins."""

    @property
    def framed(self) -> bool:
        return self.in_line == 2

    @cached_property
    def centre(self) -> Floats:
        centre: Floats = self.jambs.mean(axis=0)
        return centre

    @cached_property
    def width_m(self) -> float:
        return float(np.linalg.norm(self.jambs[1] - self.jambs[0]))

    @cached_property
    def normal(self) -> Floats:
        x, y = (self.jambs[1] - self.jambs[0]) / self.width_m
        return np.array([-y, x])


def find_gaps(layout: Layout) -> list[WallGap]:
    """The likeliest first. Some lie between pieces of furniture, and will turn out to divide nothing."""
    gaps = _whole_gaps(layout)
    for gap in _half_gaps(layout):
        if all(np.linalg.norm(gap.centre - other.centre) > 0.9 for other in gaps):
            gaps.append(gap)
    return gaps


def _whole_gaps(layout: Layout) -> list[WallGap]:
    jambs = _narrows(layout)
    if not len(jambs):
        return []
    centre, across = jambs.mean(axis=1), jambs[:, 1] - jambs[:, 0]
    width_m = np.linalg.norm(across, axis=-1)
    across /= width_m[:, None]
    normal = across[:, ::-1] * (-1, 1)
    narrow = width_m[:, None] <= WIDEST_LEAF_M

    in_line = _wall_in_line(layout, jambs, across, normal)
    parts, stats = components(layout.grow(layout.solid, layout.cell_m), 8)
    long = (np.hypot(stats[:, 2], stats[:, 3]) - 3) * layout.cell_m >= _WALL_LENGTH_M
    of_wall = long[parts[layout.grid.cells(jambs)]]
    high = layout.grow(layout.wall, 0.3)[layout.grid.cells(jambs)]
    # From close by a wall's height is out of view, but it is joined to wall that was seen from further off.
    joined = (np.bincount(parts[layout.wall], minlength=len(stats)) >= 10)[parts[layout.grid.cells(jambs)]]

    span_m, seen_m = _spans(layout, centre, across, normal)
    wider_m = span_m - width_m[:, None, None]
    # An open door leaf, or a wardrobe beside the door, makes a throat that opens out only further on.
    reached = np.logical_and.accumulate(span_m > 0, axis=-1)
    reached &= np.where(narrow[:, None], _THROAT_M, _DEPTHS_M[1]) >= _DEPTHS_M
    opening_m = np.where(reached, wider_m, 0).max(axis=-1)
    wanted_m = np.where(width_m <= DOOR_WIDTH_M[1], 0.6, 1.3)  # Two facing wardrobes make an arch that opens by less.
    framed = in_line.all(axis=1) & (wider_m[:, :, :2].max(axis=-1).min(axis=1) >= wanted_m)
    door = (opening_m.min(axis=1) >= 0.2) & (opening_m.max(axis=1) >= 0.6) & (width_m <= DOOR_WIDTH_M[1])
    door &= (of_wall.all(axis=1) & high.any(axis=1)) | (in_line & (high | joined & narrow)).any(axis=1)
    # The mouth of a corridor: parallel walls on one side, and on the other more room than a side door would give.
    as_wide = np.abs(wider_m) < 0.25
    channel = as_wide[:, :, :2].all(axis=-1) & (as_wide.sum(axis=-1) >= 4)
    hall = (seen_m[:, :, 1:5] - width_m[:, None, None] >= 0.7).all(axis=-1)
    mouth = (channel & hall[:, ::-1]).any(axis=1) & (of_wall & high).all(axis=1)

    rank = 2.0 * door + 2.0 * framed + mouth + 0.7 * in_line.sum(axis=1) + 0.3 * high.sum(axis=1) - width_m
    rank += 0.4 * (wider_m[:, :, 0] > 0.25).sum(axis=1) + 0.3 * (wider_m[:, :, 0] > 0.8).sum(axis=1)
    # Side doors make a corridor seem to open out, but beyond them it goes on as wide as before.
    resumes = (as_wide.sum(axis=-1) >= 2).all(axis=1) & ~narrow[:, 0]
    left = (door | framed | mouth) & ~resumes
    gaps = []
    while left.any():
        best = int(np.where(left, rank, -np.inf).argmax())
        gaps.append(WallGap(jambs[best], 2 if framed[best] else int(in_line[best].any())))
        apart_m = np.linalg.norm(jambs[:, :, None] - jambs[best], axis=-1).min(axis=-1)
        parallel = np.abs(across @ across[best]) > 0.7
        left &= np.linalg.norm(centre - centre[best], axis=-1) > np.where(parallel, 0.75, 0.45)
        left &= framed | (door & in_line.any(axis=1)) | (apart_m.min(axis=1) > 0.35)
    return gaps


def _half_gaps(layout: Layout) -> Iterator[WallGap]:
    """Where a straight wall ends, and floor crosses its line for less than a door's width before the unknown."""
    tips = layout.solid & layout.grow(layout.free, layout.cell_m) & layout.grow(layout.wall, 0.3)
    rows, columns = np.divmod(np.flatnonzero(tips), tips.shape[1])
    reach = round(0.9 / layout.cell_m)
    around = np.lib.stride_tricks.sliding_window_view(layout.solid, (2 * reach + 1,) * 2)[rows - reach, columns - reach]
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1][::-1].reshape(2, -1).T.astype(np.float32) * layout.cell_m
    weights = around.reshape(len(rows), len(offsets)).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    middles = weights @ offsets
    ends = np.linalg.norm(middles, axis=1) > 0.36  # All of the wall nearby lies to one side.
    middles, starts = middles[ends], layout.grid.centres(rows[ends], columns[ends])
    moments = (weights[ends] @ (offsets[:, :, None] * offsets[:, None]).reshape(-1, 4)).reshape(-1, 2, 2)
    spread_m2, axes = np.linalg.eigh(moments - middles[:, :, None] * middles[:, None])
    ways = axes[:, :, 1] * -np.sign((axes[:, :, 1] * middles).sum(axis=1, keepdims=True))

    steps_m = np.arange(0.15, DOOR_WIDTH_M[1], layout.cell_m / 2)
    lines = layout.rays(starts, ways, steps_m)
    stops = layout.space.take(lines).argmin(axis=1)
    found = (spread_m2[:, 0] < 0.13**2) & (steps_m[stops] >= 0.3)
    found &= layout.unknown.take(lines[np.arange(len(lines)), stops])
    for tip in np.flatnonzero(found):
        if layout.free.take(lines[tip, : stops[tip]]).mean() > 0.6:
            far = starts[tip] + ways[tip] * (steps_m[stops[tip]] + 0.15)
            yield WallGap(np.array([starts[tip], far]), in_line=1, whole=False)


def _narrows(layout: Layout) -> Floats:
    """N x 2 x 2: pairs of solid cells that face each other across floor, with nothing solid nearer in between."""
    if not layout.solid.any():
        return np.zeros((0, 2, 2))
    nearest = ndimage.distance_transform_edt(~layout.solid, return_distances=False, return_indices=True)
    clearance_m = layout.to_solid_m
    middle = np.array(
        np.nonzero(layout.space & (clearance_m > DOOR_WIDTH_M[0] / 2) & (clearance_m <= ARCH_WIDTH_M / 2))
    )
    first = nearest[:, middle[0], middle[1]]
    mirror = (2 * middle - first).clip(0, np.array(clearance_m.shape)[:, None] - 1)
    facing = clearance_m[mirror[0], mirror[1]] <= 1.5 * layout.cell_m
    first, mirror = first[:, facing], mirror[:, facing]
    ends = np.stack([first, nearest[:, mirror[0], mirror[1]]], axis=-1)
    flat = np.sort(np.ravel_multi_index((ends[0], ends[1]), clearance_m.shape), axis=1)
    pairs = np.stack(np.divmod(np.unique(flat[:, 0] * clearance_m.size + flat[:, 1]), clearance_m.size), axis=-1)
    jambs = layout.grid.centres(*np.divmod(pairs, clearance_m.shape[1]))

    width_m = np.linalg.norm(jambs[:, 1] - jambs[:, 0], axis=-1)
    line = layout.rays(jambs[:, 0], jambs[:, 1] - jambs[:, 0], np.linspace(0.15, 0.85, 8))
    # A stretch of wall that has not been seen is no gap: rays must have gone through, at the height of the body.
    walkable = (layout.free.take(line).mean(axis=1) >= 0.35) & (layout.space.take(line).mean(axis=1) >= 0.5)
    narrows: Floats = jambs[walkable & (width_m >= DOOR_WIDTH_M[0]) & (width_m <= ARCH_WIDTH_M)]
    return narrows


def _wall_in_line(layout: Layout, jambs: Floats, across: Floats, normal: Floats) -> Mask:
    """N x 2: whether wall runs on from each jamb, away from the gap."""
    outward = across[:, None] * np.array([-1, 1])[:, None]
    sideways = normal[:, None, None] * np.linspace(-0.12, 0.12, 5)[:, None]
    # The line between two jambs' cells can be some ten degrees off the wall's, so the probes fan out.
    cells = layout.rays(jambs[:, :, None] + sideways, outward[:, :, None] + sideways, np.arange(0.2, 0.75, 0.1))
    return np.asarray(layout.solid.take(cells).any(axis=2).sum(axis=-1) >= 5)


def _spans(layout: Layout, centre: Floats, across: Floats, normal: Floats) -> tuple[Floats, Floats]:
    """N x 2 sides x depths: the length of a line parallel to the gap up to walls, and up to what has been seen."""
    depths_m = np.array([-1, 1])[:, None] * _DEPTHS_M
    starts = centre[:, None, None] + normal[:, None, None] * depths_m[..., None]
    ways = across[:, None, None, None] * np.array([-1, 1])[:, None]
    step_m = 0.7 * layout.cell_m
    cells = layout.rays(starts[..., None, :], ways, np.arange(0, _SPAN_REACH_M, step_m))

    def span_m(stops: Mask) -> Floats:
        stopped = stops.take(cells)
        stopped[..., -1] = True
        length_m: Floats = stopped.argmax(axis=-1).sum(axis=-1) * step_m
        return length_m

    return span_m(layout.solid), span_m(~layout.space)
