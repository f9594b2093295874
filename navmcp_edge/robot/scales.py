"""Learns by how much odometry miscounts distance and heading, from pairs of depth frames."""

from __future__ import annotations

import math
import statistics
from collections import deque

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import DepthFrame

UNKNOWN_DISTANCE_SCALE = 1.25
"""The most that owners report. Until it has learnt better, the robot takes an edge to be nearer, never further."""
_DISTANCE_SCALES, _HEADING_SCALES = np.linspace(0.85, 1.4, 23), np.linspace(0.9, 1.1, 21)
_APART_M, _APART_RAD, _APART_S = 0.25, 0.5, 4.0
"""A pair is this far apart in one of the first two, and within the third."""
_ON_THE_SPOT_M = 0.06
_KEPT = 60
_FEW_TURNS = 4
"""A heading scale is wanted to 0.5%, and one pair gives it to about 1%. So 1 counts as this many pairs."""
_POINTS = 1500
_OFF_FLOOR_M, _RANGE_M = 0.12, 6.0
"""The floor looks the same from anywhere, and far things are lost in noise."""
_NOISE_M, _NOISE_PER_M = 0.015, 0.008
"""A depth that differs by more than the first, plus the second times range squared, is of something else."""
_LEAST_CONTRAST = 25.0
"""The best scale must fit this many points more than the worst. Along a bare corridor all fit alike."""


class Scales:
    """Those of the profile if it has them. Otherwise the median over recent pairs, which passers-by cannot move."""

    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self.distance = profile.distance_scale or UNKNOWN_DISTANCE_SCALE
        self.heading = profile.heading_scale or 1.0
        self._distances: deque[float] = deque(maxlen=_KEPT)
        self._headings = deque([self.heading] * _FEW_TURNS, maxlen=_KEPT)
        self._first: DepthFrame | None = None

    def apply(self, step: Pose) -> Pose:
        return Pose(step.x * self.distance, step.y * self.distance, step.yaw * self.heading)

    def see(self, frame: DepthFrame) -> None:
        """Its pose is odometry's own."""
        first = self._first
        if first is None or frame.t - first.t > _APART_S:
            self._first = frame
            return
        step = first.pose.relative(frame.pose)
        apart_m = math.hypot(step.x, step.y)
        if apart_m < _APART_M and abs(step.yaw) < _APART_RAD:
            return
        self._first = frame
        if apart_m >= _APART_M and self._profile.distance_scale is None:
            steps = [Pose(step.x * scale, step.y * scale, step.yaw * self.heading) for scale in _DISTANCE_SCALES]
            if found := _best(_DISTANCE_SCALES, _fits(first, frame, steps)):
                self._distances.append(found)
                self.distance = statistics.median_high(self._distances)
        elif apart_m < _ON_THE_SPOT_M and self._profile.heading_scale is None:
            steps = [Pose(step.x * self.distance, step.y * self.distance, step.yaw * each) for each in _HEADING_SCALES]
            if found := _best(_HEADING_SCALES, _fits(first, frame, steps)):
                self._headings.append(found)
                self.heading = statistics.median(self._headings)


def _fits(first: DepthFrame, second: DepthFrame, steps: list[Pose]) -> Floats:
    """For each step that the body may have taken, about how many of the second frame's points the first one shows."""
    stride = max(round(math.sqrt(second.range_m.size / _POINTS)), 1)
    points = second.in_body_frame(stride, stride).reshape(3, -1)
    points = points[:, (np.abs(points[2]) > _OFF_FLOOR_M) & (points[0] < _RANGE_M)]
    if not points.size:
        return np.zeros(len(steps))
    to_optical = np.linalg.inv(first.to_body) @ np.array([step.matrix() for step in steps])
    x, y, z = (to_optical[:, :3, :3] @ points + to_optical[:, :3, 3:]).swapaxes(0, 1).astype(np.float32)
    z = np.maximum(z, 0.01)
    lens, known_m = first.intrinsics, np.where(first.range_m > 0, first.range_m, np.nan).astype(np.float32)
    columns, rows = x / z * np.float32(lens.fx) + np.float32(lens.cx), y / z * np.float32(lens.fy) + np.float32(lens.cy)
    shown_m = cv2.remap(known_m, columns, rows, cv2.INTER_LINEAR, borderValue=(math.nan,))
    errors = (shown_m - z) / (_NOISE_M + _NOISE_PER_M * z.mean(axis=0) ** 2)
    fits: Floats = np.exp(-(errors[:, np.isfinite(errors).all(axis=0)] ** 2)).sum(axis=1)
    return fits


def _best(scales: Floats, fits: Floats) -> float | None:
    """The top of the parabola through the best three. None if the fits are flat, or best at an end."""
    index = int(fits.argmax())
    if not 0 < index < len(fits) - 1 or fits[index] - fits.min() < _LEAST_CONTRAST:
        return None
    before, at, after = fits[index - 1 : index + 2]
    return float(scales[index] + (scales[1] - scales[0]) * (after - before) / (2 * (2 * at - before - after)))
