"""Notices a body that is commanded to walk and does not move, and fences off the spot that held it."""

from __future__ import annotations

from collections import deque

from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.core.marks import Fence
from navmcp_edge.core.profile import RobotProfile

PUSHING_S = 1.2
"""More than a standing robot takes to get under way."""
KEPT_S = 300.0
_LEAST_MPS = 0.1
_STEP_S = 0.15
"""Beyond the shortest pulse, for a first step. A briefer push that moves nothing shows nothing."""
_ASKED_M, _MOVED_M = 0.15, 0.03
_GAP_M, _MARGIN_M = 0.06, 0.1
"""From the body's edge to the fence, and around the fence. The body starts inside the margin, and so must back out."""


class Snags:
    """The count runs on through pauses, new paths and new tool calls: only moving starts it again."""

    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self._found: deque[tuple[float, Fence]] = deque(maxlen=16)
        self._push_s = 0.0
        self._restart(Pose())

    def fences(self, now: float) -> tuple[Fence, ...]:
        return tuple(fence for t, fence in self._found if now - t < KEPT_S)

    def note(self, now: float, elapsed_s: float, command: Twist, pose: Pose) -> None:
        if pose.distance_to(self._from.xy) > _MOVED_M:
            self._restart(pose)
        if command.speed < _LEAST_MPS:
            self._push_s = 0.0
            return
        before_s, self._push_s, brief_s = (
            self._push_s,
            self._push_s + elapsed_s,
            self._profile.shortest_pulse_s + _STEP_S,
        )
        if self._push_s < brief_s:
            return
        counted_s = self._push_s if before_s < brief_s else elapsed_s
        self._pushed_s += counted_s
        self._asked += complex(command.vx, command.vy) * counted_s
        if self._pushed_s >= PUSHING_S and abs(self._asked) >= _ASKED_M:
            self._found.append((now, self._across(pose, self._asked / abs(self._asked))))
            self._restart(pose)

    def _restart(self, pose: Pose) -> None:
        self._from, self._pushed_s, self._asked = pose, 0.0, 0j

    def _across(self, pose: Pose, way: complex) -> Fence:
        """A fence as wide as the body, just beyond the side that was pushing against the snag."""
        length_m, width_m = self._profile.length_m, self._profile.width_m
        ahead_m = (abs(way.real) * length_m + abs(way.imag) * width_m) / 2 + _GAP_M
        aside_m = (abs(way.imag) * length_m + abs(way.real) * width_m) / 2
        ends = (way * complex(ahead_m, side * aside_m) for side in (1, -1))
        start, end = (pose.compose(Pose(point.real, point.imag)).xy for point in ends)
        return Fence(start, end, _MARGIN_M, snag=True)
