"""How much is worth recording: everything while there is a mission or the robot moves, and little while it waits."""

from __future__ import annotations

import math
from collections import deque

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.recorded_events import Began, Ended, Mapped, RecordedEvent, Sensed, Ticked

FILM_S = 0.2
"""Between colour pictures. Turned by the remote at 2 rad/s, the robot still gives one for every 30 degrees."""
_WAITING_S = 1.0
_MOVED_M, _MOVED_RAD = 0.02, 0.02
"""More than a standing robot's odometry trembles."""
_AT_REST_S = 1.0
_EARLY_S = 0.02
"""Frames come on a period of their own, so one that is all but due is taken."""


class Pace:
    """Touches only memory. Each kind of event comes from one thread, and each thread writes only its own fields."""

    def __init__(self) -> None:
        self._in_mission = False
        self._pose = Pose()
        self._condition: object = None
        self._moved_t = self._ticked_t = self._sensed_t = self._filmed_t = self._still_t = -math.inf
        self._frames: deque[float] = deque(maxlen=16)

    def keeps(self, t: float, event: RecordedEvent) -> bool:
        match event:
            case Began() | Ended():
                self._in_mission = isinstance(event, Began)
            case Ticked(state, _, guard):
                if state and _apart(state.pose, self._pose):
                    self._pose, self._moved_t = state.pose, t
                before, self._condition = self._condition, (guard.reason, state and (state.epoch, state.events))
                if before == self._condition and not self._is_due(t, self._ticked_t):
                    return False
                self._ticked_t = t
            case Sensed(frame):
                if not self._is_due(t, self._sensed_t):
                    return False
                self._sensed_t = t
                self._frames.append(frame.t)
            case Mapped(frame_t):
                return frame_t in self._frames.copy()
        return True

    def wants_picture(self, t: float) -> bool:
        if t - self._filmed_t < (FILM_S if self._is_moving(t) else _WAITING_S) - _EARLY_S:
            return False
        self._filmed_t = t
        return True

    def wants_still(self, t: float) -> bool:
        """Once wherever a person brings the robot to rest. A mission takes its own."""
        if self._in_mission or self._is_moving(t) or self._still_t > self._moved_t:
            return False
        self._still_t = t
        return True

    def _is_moving(self, t: float) -> bool:
        return t - self._moved_t < _AT_REST_S

    def _is_due(self, t: float, last_t: float) -> bool:
        return self._in_mission or self._is_moving(t) or t - last_t >= _WAITING_S


def _apart(one: Pose, other: Pose) -> bool:
    return one.distance_to(other.xy) > _MOVED_M or abs(wrap(one.yaw - other.yaw)) > _MOVED_RAD
