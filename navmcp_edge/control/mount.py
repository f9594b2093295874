"""Works out from the floor whether the camera points where its setting says."""

from __future__ import annotations

import math
import statistics
from collections import deque

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.core.scan import Scan

REPORTED_DEG = 1.5
_LEAST_SAMPLES = 12
_APART_M, _APART_RAD = 0.25, 0.4
"""Between samples, so that a long look at one ramp counts once."""


class MountCheck:
    def __init__(self) -> None:
        self._errors_deg: deque[float] = deque(maxlen=200)
        self._last: Pose | None = None

    def see(self, scan: Scan, body_pitch_rad: float) -> None:
        last, pose = self._last, scan.pose
        near = last is not None and last.distance_to(pose.xy) < _APART_M and abs(wrap(last.yaw - pose.yaw)) < _APART_RAD
        if scan.floor_slope is not None and not near:
            # On a ramp the body pitches with the floor, which is no fault of the mount.
            self._errors_deg.append(math.degrees(math.atan(scan.floor_slope) + body_pitch_rad))
            self._last = pose

    @property
    def warning(self) -> str | None:
        if len(self._errors_deg) < _LEAST_SAMPLES or abs(error := statistics.median(self._errors_deg)) < REPORTED_DEG:
            return None
        return (
            f"The camera looks about {abs(error):.1f} degrees further {'down' if error > 0 else 'up'} than its setting "
            "says. Check its mount, or correct robot.camera.tilt_down_deg."
        )
