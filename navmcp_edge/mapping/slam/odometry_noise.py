"""How far to trust odometry, learnt from how much scan matching has had to correct it."""

from __future__ import annotations

import math

import numpy as np

from navmcp_edge.core.geometry import Floats, Pose, wrap
from navmcp_edge.mapping.slam.scan_matcher import Match

_FIRST = np.array([0.2, 0.15])
"""Metres and radians of error for each metre or radian moved. An uncalibrated Go2 miscounts distance by a fifth."""
_LEAST = np.array([0.04, 0.015])
_MEMORY = 30
"""Nodes."""
_CAUTION = 1.5
"""Odometry's errors last from step to step, so they add up faster than chance ones would."""


class OdometryNoise:
    def __init__(self) -> None:
        self._variances = _FIRST**2

    def deviations(self, step: Pose) -> tuple[float, float]:
        """Of a step's position and of its heading."""
        sigma_m, sigma_rad = (np.maximum(np.sqrt(self._variances), _LEAST) * _size(step)).tolist()
        return sigma_m, sigma_rad

    def learn(self, step: Pose, expected: Pose, match: Match, belief: Floats) -> None:
        """Update the variances from a match's correction, as far as the scan rather than odometry decided it."""
        say = np.diag(np.linalg.solve(match.information + belief, match.information)).clip(0, 1)
        say = np.array([say[:2].min(), say[2]])
        off = np.array([expected.distance_to(match.pose.xy), wrap(match.pose.yaw - expected.yaw)])
        errors = _CAUTION * off / _size(step) / np.maximum(say, 0.3)
        self._variances += say * (np.minimum(errors**2, 9 * _FIRST**2) - self._variances) / _MEMORY


def _size(step: Pose) -> float:
    return max(math.hypot(step.x, step.y, step.yaw), 0.1)
