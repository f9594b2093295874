"""How far to tilt, and how far off to stand, to have something high in the picture."""

from __future__ import annotations

import math

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.profile import RobotProfile

EDGE_RAD = math.radians(3)
"""Kept clear at the edges of the picture, for the body's sway and an inexact stop."""


def tilt_to(profile: RobotProfile, height_m: float, range_m: float) -> float:
    """The least tilt, within the body's bound, that brings something so high and so far into the picture."""
    camera = profile.camera
    top_rad = math.radians(camera.colour_fov_deg[1] / 2 - camera.tilt_down_deg) - EDGE_RAD
    return min(max(math.atan2(height_m - camera.height_m, max(range_m, 0.1)) - top_rad, 0.0), profile.max_tilt_rad)


def range_for(profile: RobotProfile, height_m: float, up_rad: float | Floats) -> Floats:
    """The least distance from the camera at which something of this height is in the picture."""
    camera = profile.camera
    top_rad = up_rad + math.radians(camera.colour_fov_deg[1] / 2 - camera.tilt_down_deg) - EDGE_RAD / 2
    rise_m = height_m - camera.height_m - camera.forward_m * np.sin(up_rad)
    return np.asarray(rise_m / np.tan(np.clip(top_rad, 0.01, 1.5)))
