"""A simulated Unitree L1: a sparse, noisy hemisphere of beams, some of which meet the robot's own legs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.figures import Stance
from navmcp_edge.sim.surfels import Surfels

BEAMS = 1440
NOISE_M = 0.02
RANGE_M = (0.05, 8.0)
STRAYS = 0.001
"""The share of beams that return from mid-air. Assumed."""
_LEG_M, _PERSON_LEG_M, _HIPS_M = 0.03, 0.07, 0.095
_FEET = np.array([(x, y) for x in (-0.3, 0.3) for y in (-0.45, 0.45)])
"""As shares of the body's length and width."""
_STEP_M = 0.1


def sweep(
    surfels: Surfels,
    profile: RobotProfile,
    pose: Pose,
    to_scene: Floats,
    people: Sequence[Stance],
    chance: np.random.Generator,
) -> Floats:
    """N x 3, in the lidar's own frame. `to_scene` is the true transform from that."""
    azimuth, elevation = chance.uniform((0, 0), (math.tau, math.pi / 2), (BEAMS, 2)).T
    beams = np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)], -1)
    eye, ways = to_scene[:3, 3], beams @ to_scene[:3, :3].T
    feet = _FEET * (profile.length_m, profile.width_m)
    feet[:, 0] += chance.uniform(-_STEP_M, _STEP_M, len(feet)) - _STEP_M / 2
    legs = [each.pose.place((0, side * _HIPS_M)) for each in people for side in (-1, 1)]
    range_m = np.minimum.reduce(
        [
            surfels.cast(eye, ways, RANGE_M[1]),
            _to_posts(eye, ways, pose.to_parent(feet), _LEG_M),
            _to_posts(eye, ways, np.reshape(legs, (-1, 2)), _PERSON_LEG_M),
        ]
    )
    range_m *= np.where(chance.random(BEAMS) < STRAYS, chance.random(BEAMS), 1)
    range_m += chance.normal(0, NOISE_M, BEAMS)
    returned = (range_m > RANGE_M[0]) & (range_m < RANGE_M[1])
    points: Floats = beams[returned] * range_m[returned, None]
    return points


def _to_posts(eye: Floats, ways: Floats, centres: Floats, radius_m: float) -> Floats:
    """Along each beam, to the nearest of some upright cylinders."""
    offsets, flat = centres - eye[:2], (ways[:, :2] ** 2).sum(axis=1, keepdims=True)
    along = ways[:, :2] @ offsets.T
    reach = along**2 - flat * ((offsets**2).sum(axis=1) - radius_m**2)
    range_m = np.where((reach > 0) & (along > 0), (along - np.sqrt(np.abs(reach))) / flat, np.inf)
    return np.asarray(range_m.min(axis=1, initial=np.inf))
