"""Depth frames of a floor whose height is any function of x and y."""

import math

import numpy as np

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.sensing import DepthFrame, Intrinsics
from navmcp_edge.sim.stereo import measured
from tests.support.driving import PROFILE

LENS = Intrinsics.from_fov(PROFILE.camera.depth_size, PROFILE.camera.depth_fov_deg)


def ramp(from_x, to_x, slope):
    return lambda x, y: slope * (np.clip(x, from_x, to_x) - from_x)


def terrain_frame(terrain, pose, *, mount_error_deg=0.0, seed=0):
    """What the robot sees with its feet on `terrain`. Its odometry is exact."""
    front, back, left, right = (
        terrain(*np.array(pose.compose(Pose(*foot)).xy)) for foot in ((0.2, 0), (-0.2, 0), (0, 0.15), (0, -0.15))
    )
    to_body = PROFILE.camera_to_body(math.atan2(left - right, 0.3), math.atan2(back - front, 0.4))
    cos, sin = math.cos(math.radians(mount_error_deg)), math.sin(math.radians(mount_error_deg))
    to_scene = pose.matrix() @ to_body @ np.array([[1, 0, 0, 0], [0, cos, sin, 0], [0, -sin, cos, 0], [0, 0, 0, 1]])
    eye = to_scene[:3, 3] + (0, 0, (front + back) / 2)
    u, v = np.meshgrid((np.arange(LENS.width) - LENS.cx) / LENS.fx, (np.arange(LENS.height) - LENS.cy) / LENS.fy)
    rays = (to_scene[:3, :3] @ np.stack([u.ravel(), v.ravel(), np.ones(u.size)])).astype(np.float32)

    def under(range_m):
        x, y, z = eye.astype(np.float32)[:, None] + rays * range_m
        return z < terrain(x, y)

    range_m, step_m = np.full(u.size, 0.2, np.float32), np.zeros(u.size, np.float32)
    for reach_m in np.geomspace(0.22, 7, 90, dtype=np.float32):
        step_m = np.where((step_m == 0) & under(reach_m), reach_m - range_m, step_m)
        range_m[step_m == 0] = reach_m
    for _ in range(7):
        step_m /= 2
        range_m += step_m * ~under(range_m + step_m)
    true_m = np.where(range_m < 6.9, range_m, 0).reshape(u.shape)
    sensed_m = measured(true_m, LENS, PROFILE.camera.min_range_m, np.random.default_rng(seed))
    return DepthFrame(0.0, pose, sensed_m, LENS, to_body)
