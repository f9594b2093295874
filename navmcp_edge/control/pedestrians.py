"""Standing still while someone walks past, since the camera loses them before they have cleared the body."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from navmcp_edge.core.clearance import Clearance
from navmcp_edge.core.geometry import Floats, Point, Pose
from navmcp_edge.core.scan import Scan

AHEAD_M, ASIDE_M = 2.0, 1.0
"""From the body's centre: room to stop in front of someone who comes head on, and to turn beside them."""
PASSING_S = 1.8
"""A slow walker leaves the view about a metre ahead, and is this long in getting past the tail."""
LONGEST_S, THEN_WALK_S = 6.0, 3.0
"""Something that never stops moving, such as a curtain, must not hold the robot for ever."""
ABOUT_S = 10.0
"""For this long after someone was seen walking, what is in the way may be them."""
_TRACES_APART_M, _MAX_TRACES = 0.3, 32
_AFRESH_S = 1.0
"""Waits closer together than this count as one, since the robot has hardly moved in between."""
_SCANS_AGO = 3
"""From one scan to the next a slow walker does not leave their own margin."""
_WELL_CLEAR_M = 0.05
_LEAST_POINTS = 4
_STEP_M = (0.06, 0.9)
_STEP_S = 0.45
"""How far one leg shows from where it, or the other, showed this little time before."""
_LEAST_STEPS = 2
"""One step may be two legs of a table that come into sight one after the other."""


class PedestrianYield:
    """Something is taken to be walking when it keeps turning up on floor that was clear, each time a little further."""

    def __init__(self) -> None:
        self._earlier: deque[Clearance] = deque(maxlen=_SCANS_AGO)
        self._last: tuple[float, Floats] = -math.inf, np.zeros(2)
        self._steps = 0
        self._traces: dict[Point, float] = {}
        self._since_t = self._until_t = -math.inf

    def see(self, scan: Scan, before: Clearance) -> None:
        """`before` is what the guard knew without this scan."""
        self._earlier.append(before)
        points, t = scan.obstacles[:, :2], scan.t
        points = points[self._earlier[0].clearance_at(*points.T) > _WELL_CLEAR_M]
        if len(points) < _LEAST_POINTS:
            return
        nearest = points[np.linalg.norm(points - scan.pose.xy, axis=1).argmin()]
        if not self._walks(t, nearest):
            return
        x, y = (np.round(nearest / _TRACES_APART_M) * _TRACES_APART_M).round(1).tolist()
        self._traces.pop((x, y), None)
        self._traces = dict([*self._traces.items(), ((x, y), t)][-_MAX_TRACES:])
        local = scan.pose.relative(Pose(*nearest))
        if local.x < AHEAD_M and abs(local.y) < ASIDE_M:
            self.give_way(t)

    def give_way(self, t: float) -> None:
        if t > min(self._until_t + _AFRESH_S, self._since_t + LONGEST_S + THEN_WALK_S):
            self._since_t = t
        self._until_t = t + PASSING_S

    def traces(self, now: float) -> tuple[Point, ...]:
        return tuple(point for point, t in self._traces.items() if now - t < ABOUT_S)

    def about(self, now: float) -> bool:
        return bool(self.traces(now))

    def waits(self, now: float) -> bool:
        return now < min(self._until_t, self._since_t + LONGEST_S)

    def _walks(self, t: float, point: Floats) -> bool:
        last_t, last = self._last
        step_m = math.dist(point, last)
        if t - last_t > _STEP_S or step_m > _STEP_M[1]:
            self._steps = 0
        elif step_m < _STEP_M[0]:
            return False
        else:
            self._steps += 1
        self._last = t, point
        return self._steps >= _LEAST_STEPS
