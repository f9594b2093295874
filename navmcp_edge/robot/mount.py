"""Measures how the camera is mounted, from the floor that it sees."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask, Pose
from navmcp_edge.core.sensing import DepthFrame, RobotState

RANGE_M = 3.0
"""Further off, noise is larger than what is being measured."""
ON_PLANE_M = 0.015
HEIGHTS_M = (0.1, 1.2)
TILTS_DEG = (-25.0, 60.0)
MAX_ROLL_DEG = 25.0
"""A plane outside these three is a wall or furniture, not the floor under a robot."""
MIN_SHARE = 0.05
"""Of the frame's pixels, on the floor."""
MIN_SPREAD_M = 0.08
"""One standard deviation, the narrow way. A slice through a wall has none."""
_TRIALS = 400


@dataclass(frozen=True)
class Mount:
    height_m: float
    tilt_down_deg: float
    roll_deg: float
    """Positive when the camera's right side is lower."""

    def on_level_body(self, state: RobotState, forward_m: float) -> Mount:
        """The body's own lean is no part of the mount."""
        return Mount(
            self.height_m + forward_m * math.sin(state.pitch_rad),
            self.tilt_down_deg - math.degrees(state.pitch_rad),
            self.roll_deg - math.degrees(state.roll_rad),
        )


def measure_mount(frame: DepthFrame) -> Mount | None:
    """None if too little floor is in view. It uses no setting, so the robot must be standing level."""
    points = replace(frame, pose=Pose(), to_body=np.eye(4)).points().reshape(-1, 3).astype(float)
    points = points[points[:, 2] <= RANGE_M]
    needed = MIN_SHARE * frame.range_m.size
    if len(points) < max(needed, 3):
        return None
    chance = np.random.default_rng(0)
    sample = points[chance.integers(len(points), size=2000)]
    # Corners come from the bottom of the picture, where the floor is if it is anywhere.
    lowest = points[-max(len(points) // 3, 3) :]
    best, best_score = None, 0.0
    for corners in lowest[chance.integers(len(lowest), size=(_TRIALS, 3))]:
        up, height_m, _ = _plane(corners)
        if _plausible(_mount(up, height_m)):
            above_m = sample @ up + height_m
            # Nothing lies under a floor, whereas a table top or a slice through the walls has plenty under it.
            score = np.sum(np.abs(above_m) < ON_PLANE_M) - 3 * np.sum(above_m < -3 * ON_PLANE_M)
            if score > best_score:
                best, best_score = (up, height_m), score
    if best is None:
        return None
    up, height_m = best
    for _ in range(3):
        floor: Mask = np.abs(points @ up + height_m) < ON_PLANE_M
        if floor.sum() < needed:
            return None
        up, height_m, spread_m = _plane(points[floor])
    mount = _mount(up, height_m)
    return mount if spread_m >= MIN_SPREAD_M and _plausible(mount) else None


def _plane(points: Floats) -> tuple[Floats, float, float]:
    """The best fit's normal towards the camera, the camera's distance from it, and the points' narrower spread."""
    centre = points.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(points.T))
    up = axes[:, 0] if axes[:, 0] @ centre < 0 else -axes[:, 0]
    return up, float(-up @ centre), math.sqrt(abs(variances[1]))


def _mount(up: Floats, height_m: float) -> Mount:
    right, down, forward = up
    tilt_rad, roll_rad = math.atan2(-forward, math.hypot(right, down)), math.atan2(-right, -down)
    return Mount(height_m, math.degrees(tilt_rad), math.degrees(roll_rad))


def _plausible(mount: Mount) -> bool:
    return (
        HEIGHTS_M[0] <= mount.height_m <= HEIGHTS_M[1]
        and TILTS_DEG[0] <= mount.tilt_down_deg <= TILTS_DEG[1]
        and abs(mount.roll_deg) <= MAX_ROLL_DEG
    )
