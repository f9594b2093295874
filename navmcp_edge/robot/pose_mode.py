"""The mode in which a Go2 tilts. It ignores velocities, and has been reported to stay latched."""

from __future__ import annotations

import time
from collections.abc import Callable

from navmcp_edge.robot.reports import Posture
from navmcp_edge.robot.sport import Request, SportLink

ENTERING_S = 0.8
"""Reported to take 0.5 s."""
LEAVING_S = 1.5
"""For each way out. Assumed."""
_WAYS_OUT: tuple[Request, ...] = ("BalanceStand", "StopMove", "RecoveryStand")
"""Each is the only one that worked for somebody. The first follows `Pose(false)`."""
_POLL_S = 0.02


class PoseMode:
    """Its two calls block, and only one thread may make them at a time."""

    def __init__(self, link: SportLink, posture: Callable[[], Posture]) -> None:
        self._link, self._posture = link, posture
        self.ours = False
        """From asking for the mode until the body has left it, or been given up on."""
        self.stuck = False

    def enter(self) -> None:
        """Firmware that lacks the call may tilt without it, so a refusal is no error."""
        self.ours = True
        self._link.pose(True)
        self._await("posing", ENTERING_S, lambda: True)

    def leave(self, allowed: Callable[[], bool]) -> None:
        """Try each way out until the body reports that it is ready to walk, or nothing more may be sent."""
        try:
            if allowed():
                self._link.pose(False)
            for way in _WAYS_OUT:
                if allowed():
                    self._link.request(way)
                if self._await("ready", LEAVING_S, allowed) or not allowed():
                    return
            self.stuck = True
        finally:
            self.ours = False

    def _await(self, posture: Posture, wait_s: float, allowed: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + wait_s
        while self._posture() != posture and allowed() and time.monotonic() < deadline:
            time.sleep(_POLL_S)
        return self._posture() == posture
