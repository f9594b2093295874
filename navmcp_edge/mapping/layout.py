"""The map at the scale of rooms, with walls told from furniture."""

from __future__ import annotations

import math
from functools import cached_property

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask, Point
from navmcp_edge.core.grid import Grid

LAYOUT_CELL_M = 0.1
_MARGIN_CELLS = 12
"""Unknown space around the map, so that what lies past its edge has a size."""
_ISLAND_M = 0.7
"""The widest lamp or plant."""
_SPECK_CELLS = 4
_STRAY_CELLS = 2
"""Stereo depth leaves stray points in the air behind a door's jamb, which would be taken for the other jamb."""
_UNDER_BED_M2 = 3.0
_LEG_CLEARANCE_M = 0.2
"""Floor that never gets this far from an obstacle is under or behind furniture."""


class Layout:
    """Coarse layers on `grid`, whose cells lie on one lattice however the map has grown."""

    def __init__(self, fine: Grid) -> None:
        self._fine = fine
        self._factor = max(1, round(LAYOUT_CELL_M / fine.cell_m))
        self.cell_m = fine.cell_m * self._factor
        self._pad = [round(at / fine.cell_m) % self._factor + _MARGIN_CELLS * self._factor for at in fine.origin]
        origin = fine.origin[0] - self._pad[0] * fine.cell_m, fine.origin[1] - self._pad[1] * fine.cell_m

        seen_over = fine.free if fine.seen_over is None else fine.seen_over | fine.free
        if fine.seen_over is None:
            seen_over = seen_over | (fine.blocked & ~fine.wall)
        self.blocked = self.shrink(fine.blocked)
        self.wall = self.shrink(fine.wall & ~fine.free)
        self.free = self.shrink(fine.free, 0.5) & ~self.blocked
        self.examined = self.shrink(fine.examined, 0.5)
        self.trodden = np.zeros_like(self.free) if fine.trodden is None else self.shrink(fine.trodden)
        parts, stats = components(self.blocked | self.wall, 8)
        self.wall &= (stats[:, 4] > _STRAY_CELLS).take(parts)
        self.bulk = self.wall | (self.blocked & (stats[:, 4] > _SPECK_CELLS).take(parts))
        """What is in the way, without specks. One false return in a doorway must not hide the room behind it."""
        solid = self.wall | (self.shrink(fine.blocked & ~seen_over) & self.bulk)
        space = (self.shrink(seen_over, 0.5) & ~solid) | (self.blocked & ~self.bulk)
        self.solid = solid & ~self._islands(solid, space)
        """Walls, and whatever may be one because nothing has been seen over it."""
        self.space = space | (solid & ~self.solid)
        """The inside of rooms: floor, and the furniture that has been seen over."""
        self.unknown = ~(self.free | self.blocked | self.wall)
        self.grid = Grid(origin, self.cell_m, self.free, self.blocked, self.wall, self.examined)

    def _islands(self, solid: Mask, space: Mask) -> Mask:
        """Small solid things that stand clear of the rest, with space seen around them."""
        parts, stats = components(self.grow(solid, 3 * self.cell_m), 8)
        small = (np.maximum(stats[:, 2], stats[:, 3]) - 6) * self.cell_m <= _ISLAND_M
        small &= np.bincount(parts[space], minlength=len(stats)) >= 0.6 * stats[:, 4]
        return np.asarray(solid & small.take(parts))

    def shrink(self, fine: Mask, share: float = 0.0) -> Mask:
        """The coarse cells of which some part, and at least `share`, is in a mask on the fine grid."""
        step, margin = self._factor, _MARGIN_CELLS * self._factor
        (left, bottom), (rows, columns) = self._pad, fine.shape
        top, right = margin + -(rows + bottom) % step, margin + -(columns + left) % step
        padded = cv2.copyMakeBorder(fine.astype(np.uint8), bottom, top, left, right, cv2.BORDER_CONSTANT, value=0)
        count = sum(padded[i::step, j::step] for i in range(step) for j in range(step))
        return np.asarray(count >= max(1, share * step**2))

    @cached_property
    def to_solid_m(self) -> Floats:
        return self.distance_m(self.solid)

    @cached_property
    def to_blocked_m(self) -> Floats:
        return self.distance_m(self.blocked & self.bulk)

    @cached_property
    def open_floor(self) -> Mask:
        """Floor that is neither a sliver nor walled in under furniture, with the strip along its edges."""
        clear = (self.to_blocked_m >= _LEG_CLEARANCE_M) & self.grow(self.free, _LEG_CLEARANCE_M)
        parts, stats = components(clear, 8)
        kept = stats[:, 4] * self.cell_m**2 > _UNDER_BED_M2
        kept[parts[self.grow(self.trodden, _LEG_CLEARANCE_M)]] = True
        kept[1:] |= not self.trodden.any()
        return self.spread(self.free & clear & kept.take(parts), self.free, _LEG_CLEARANCE_M)

    def distance_m(self, mask: Mask) -> Floats:
        """From each cell to the nearest one in `mask`."""
        cells = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5).astype(np.float32)
        return np.minimum(cells, sum(mask.shape)) * self.cell_m

    def grow(self, mask: Mask, by_m: float) -> Mask:
        reach = round(by_m / self.cell_m)
        x = np.arange(-reach, reach + 1)
        disc = (np.hypot(x[:, None], x) <= reach + 0.5).astype(np.uint8)
        return cv2.dilate(mask.view(np.uint8), disc) > 0

    def spread(self, seed: Mask, through: Mask, by_m: float) -> Mask:
        return self.spread_labels(seed.view(np.uint8), through, by_m) > 0

    def spread_labels(self, labels: Ints, through: Mask, by_m: float) -> Ints:
        """Each label extended into unlabelled cells of `through`, never diagonally, so that no thin wall leaks."""
        grown = labels.astype(np.uint16)
        cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        for _ in range(round(by_m / self.cell_m)):
            grown += cv2.dilate(grown, cross).astype(np.uint16) * (through & (grown == 0))
        return grown

    def points(self, mask: Mask) -> Floats:
        return self.grid.centres(*np.divmod(np.flatnonzero(mask), mask.shape[1]))

    def flat(self, x: Floats, y: Floats) -> Ints:
        """Where each position is in a flattened layer."""
        rows, columns = self.free.shape
        row = np.minimum(np.maximum((y - self.grid.origin[1]) / self.cell_m, 0), rows - 1).astype(np.int32)
        column = np.minimum(np.maximum((x - self.grid.origin[0]) / self.cell_m, 0), columns - 1).astype(np.int32)
        index: Ints = row * columns + column
        return index

    def rays(self, starts: Floats, ways: Floats, steps: Floats) -> Ints:
        """The flat cells at `starts + steps * ways`, with the steps as a last axis."""
        starts, ways, steps = (np.asarray(array, np.float32) for array in (starts, ways, steps))
        return self.flat(*(starts[..., i, None] + ways[..., i, None] * steps for i in (0, 1)))

    def in_sight(self, starts: Floats, ends: Floats | Point, opaque: Mask, short_m: float = 0.0) -> Mask:
        """Whether each line is clear of `opaque`, but for its last `short_m`."""
        ways = np.asarray(ends) - starts
        length_m = np.maximum(np.linalg.norm(ways, axis=-1, keepdims=True), 1e-6)
        ways = ways * np.maximum(1 - short_m / length_m, 0)
        steps = np.linspace(0, 1, 2 + math.ceil(1.4 * float(length_m.max(initial=0)) / self.cell_m))
        return np.asarray(~opaque.take(self.rays(starts, ways, steps)).any(axis=-1))


def components(mask: Mask, connectivity: int = 4) -> tuple[Ints, Ints]:
    """A label for each connected part, from 1, and for each label its left, bottom, width, height and area."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=connectivity)
    return np.asarray(labels, np.int32), np.asarray(stats, np.int32)


def directions(angles_rad: Floats) -> Floats:
    return np.stack([np.cos(angles_rad), np.sin(angles_rad)], axis=-1)
