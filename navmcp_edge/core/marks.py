"""What an operator marks on the map. Positions are in one epoch, and mean nothing in the next."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from navmcp_edge.core.geometry import Floats, Point, Pose
from navmcp_edge.core.map_shift import FIXED

SPOT_M = 1.5
LINE_MARGIN_M = 0.15
"""From a fresh line to any part of the body: a finger's error on the map, and more than the guard's sweep steps."""
LINE_DRIFT_SHARE = 0.02
"""The margin grows by this for each metre walked on odometry alone: twice its assumed error, for its heading's too."""


@dataclass(frozen=True, slots=True)
class NamedPlace:
    name: str
    point: Point
    walked_m: float = field(default=FIXED, compare=False)
    """The odometer's reading where the map around it was drawn."""
    is_room: bool = True
    """Whether the name is that of the whole room. Otherwise it is a spot's, and holds for `SPOT_M` around it."""

    def moved(self, by: Pose) -> NamedPlace:
        return replace(self, point=by.place(self.point))


@dataclass(frozen=True, slots=True)
class Fence:
    """A line that the body stays off, with the margin that it has now."""

    start: Point
    end: Point
    margin_m: float
    snag: bool = False
    """Whether it marks a spot where the body stuck. Any other is an operator's keep-out line."""
    number: int = 0
    """By which the operator knows the line."""

    def moved(self, by: Pose) -> Fence:
        return replace(self, start=by.place(self.start), end=by.place(self.end))

    def offset(self, x: Floats | float, y: Floats | float) -> tuple[Floats, Floats]:
        """From the line's nearest point to each position."""
        (from_x, from_y), (along_x, along_y) = self.start, np.subtract(self.end, self.start).tolist()
        x, y = np.subtract(x, from_x), np.subtract(y, from_y)
        share = np.clip((x * along_x + y * along_y) / (along_x**2 + along_y**2), 0, 1)
        return x - share * along_x, y - share * along_y

    def distance_m(self, x: Floats | float, y: Floats | float) -> Floats:
        distance_m: Floats = np.hypot(*self.offset(x, y))
        return distance_m


@dataclass(frozen=True, slots=True)
class KeepOutLine:
    start: Point
    end: Point
    walked_m: float
    """The odometer's reading when it was placed: on the map, or for the guard in the odometry frame."""
    doubt_m: float = 0.0
    """How wrong the robot may then have been about where it was, relative to the line."""
    number: int = 0

    def moved(self, by: Pose) -> KeepOutLine:
        return replace(self, start=by.place(self.start), end=by.place(self.end))

    def fence(self, walked_m: float) -> Fence:
        drift_m = LINE_DRIFT_SHARE * (walked_m - self.walked_m)
        return Fence(self.start, self.end, LINE_MARGIN_M + self.doubt_m + drift_m, number=self.number)


def lines_near(fences: Iterable[Fence], points: Floats, reach_m: float) -> tuple[int, ...]:
    """The numbers of the keep-out lines whose margins come within reach of any of these points."""
    lines = (fence for fence in fences if not fence.snag)
    return tuple(line.number for line in lines if (line.distance_m(*points.T) < line.margin_m + reach_m).any())


def lines_in_words(numbers: Sequence[int]) -> str:
    *others, last = map(str, sorted(numbers))
    return f"keep-out lines {', '.join(others)} and {last}" if others else f"keep-out line {last}"


def within_fences(clearance_m: Floats, fences: Iterable[Fence], x: Floats, y: Floats) -> Floats:
    """The clearance at each position, reduced to the distance from any fence's margin. Negative inside a margin."""
    for fence in fences:
        clearance_m = np.minimum(clearance_m, fence.distance_m(x, y) - fence.margin_m)
    return clearance_m
