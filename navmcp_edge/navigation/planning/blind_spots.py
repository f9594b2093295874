"""The camera cannot see the floor at the robot's feet, so floor must be looked at before the robot gets near it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from navmcp_edge.core.clearance import MARGIN_M, Clearance, blind_m
from navmcp_edge.core.geometry import Floats, Mask, Point, Pose, wrap
from navmcp_edge.core.profile import RobotProfile

_PATH_POINTS = 22
"""About twice the blind distance."""
_GAZE_RAD = 0.3
"""Seen from the body's centre. From the camera, further forward, that is still well inside the view."""
_SLACK_M = 0.05


@dataclass(frozen=True, slots=True)
class BlindSpot:
    """The first floor along a path that the guard knows nothing about."""

    point: Point
    vouched: bool
    """It lies in the ring where the robot was armed, so it need only be faced, from however near."""
    off_path_m: float
    """How close the path comes to any unknown floor that is too near to see."""
    too_near: bool
    """No turn on the spot would show it."""


def first_blind_spot(nearby: Clearance, pose: Pose, path: Floats, profile: RobotProfile) -> BlindSpot | None:
    reach_m = profile.width_m / 2 + MARGIN_M
    steps = np.arange(-math.ceil(reach_m / nearby.cell_m), math.ceil(reach_m / nearby.cell_m) + 1) * nearby.cell_m
    around = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    off_m = np.linalg.norm(around, axis=1)
    onward = path[-1] - path[max(len(path) - 4, 0)]
    under_nose = path[-1] + onward / max(float(np.linalg.norm(onward)), nearby.cell_m) * profile.length_m / 5
    points = np.vstack([path, under_nose])[:_PATH_POINTS, None] + around[off_m <= reach_m]
    off_m = off_m[off_m <= reach_m]
    cells = nearby.cells(points)
    unseen = ~nearby.clear[cells] & ~nearby.blocked[cells]
    if not unseen.any():
        return None
    first = int(unseen.any(axis=1).argmax())
    x, y = points[first, np.where(unseen[first], off_m, np.inf).argmin()].tolist()
    near = unseen & (np.linalg.norm(points - pose.xy, axis=-1) < blind_m(profile)) & ~nearby.vouched[cells]
    return BlindSpot(
        (x, y),
        bool(nearby.vouched[nearby.cells((x, y))]),
        float(np.where(near, off_m, np.inf).min()),
        bool(near[first].any()),
    )


def too_near_to_see(nearby: Clearance, pose: Pose, profile: RobotProfile) -> Floats:
    """N x 2: unknown floor that no turn on this spot would show."""
    unseen = nearby.centres(~nearby.clear & ~nearby.blocked & ~nearby.vouched)
    near: Floats = unseen[np.linalg.norm(unseen - pose.xy, axis=1) < blind_m(profile) + _SLACK_M]
    return near


def gaze(nearby: Clearance, pose: Pose, path: Floats, blind_spot: BlindSpot, profile: RobotProfile) -> float | None:
    """The heading that would show a gap while there is still time, unless walking on will show it anyway."""
    bearing = pose.heading_to(blind_spot.point)
    ahead = wrap(pose.heading_to(path[min(5, len(path) - 1)]) - bearing)
    if blind_spot.too_near or abs(ahead) < _GAZE_RAD or not _faceable(nearby, pose, blind_spot, profile):
        return None
    return wrap(bearing + math.copysign(_GAZE_RAD, ahead))


def must_face(nearby: Clearance, pose: Pose, blind_spot: BlindSpot, profile: RobotProfile) -> bool:
    """The camera's view narrows to a point at the nose, which leaves notches beside it that only a turn will clear."""
    return (
        blind_spot.vouched
        and pose.distance_to(blind_spot.point) < profile.length_m
        and _faceable(nearby, pose, blind_spot, profile)
    )


def _faceable(nearby: Clearance, pose: Pose, blind_spot: BlindSpot, profile: RobotProfile) -> bool:
    eye = Pose(*pose.xy, pose.heading_to(blind_spot.point)).compose(Pose(profile.camera.forward_m))
    return bool(in_sight(nearby, np.array([eye.xy]), blind_spot.point)[0])


def in_sight(nearby: Clearance, eyes: Floats, point: Point) -> Mask:
    """For each camera position in `eyes`, whether no known obstacle hides `point`."""
    rays = eyes[:, None] + (point - eyes)[:, None] * np.linspace(0, 0.95, 60)[:, None]
    unhidden: Mask = ~np.any(nearby.blocked[nearby.cells(rays)], axis=1)
    return unhidden
