"""A snapshot of the occupancy map."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask, Point
from navmcp_edge.core.marks import Fence
from navmcp_edge.core.reach import Reach

SIDES = 8
NEARBY_M = 8.0
"""To each side of the robot: the part of a large map that is surveyed and planned on as it walks."""
_LARGE_M2 = 2 * (2 * NEARBY_M) ** 2


@dataclass(frozen=True, eq=False)
class Grid:
    """Layers indexed `[row, column]`, rows along y and columns along x. A cell neither free nor blocked is unknown."""

    origin: Point
    """The corner of cell [0, 0] in the map frame."""
    cell_m: float
    free: Mask
    blocked: Mask
    """An obstacle or a drop."""
    wall: Mask
    """Seen to be solid above the height of most furniture."""
    examined: Mask
    """Near enough to a frame that the detector examined, and in its view."""
    seen_over: Mask | None = None
    """Rays have crossed it at some height, so whatever stands there is not a wall. None: just the free cells."""
    trodden: Mask | None = None
    """The centre of the body has been there. None: nowhere."""
    fences: tuple[Fence, ...] = ()
    """They bar the way but not the view, so they are in no layer."""
    reach: Reach = field(default_factory=Reach)
    """What counts as examined."""
    examined_high: Mask | None = None
    """The air over it has been examined too, up to the top of the reach."""
    sides: Ints | None = None
    """A bit for each of the `SIDES` directions in which the camera has faced it, anticlockwise from x."""

    @property
    def large(self) -> bool:
        return self.free.size * self.cell_m**2 > _LARGE_M2

    def cells(self, points: Floats | Point) -> tuple[Ints, Ints]:
        """Row and column of each x, y point, clipped to the grid, whose border is always unknown."""
        index = np.floor((np.asarray(points)[..., :2] - self.origin) / self.cell_m).astype(np.intp)
        rows, columns = self.free.shape
        return np.clip(index[..., 1], 0, rows - 1), np.clip(index[..., 0], 0, columns - 1)

    def centres(self, rows: Ints | int, columns: Ints | int) -> Floats:
        """The x, y point at the middle of each cell."""
        centres: Floats = (np.stack([columns, rows], axis=-1) + 0.5) * self.cell_m + self.origin
        return centres
