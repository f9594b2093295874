"""Finds where the floor just ahead gives no depth: a slot, a drain, or something too dark to measure."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import Floats, Ints
from navmcp_edge.core.scan import HOLE_RANGE_M
from navmcp_edge.core.sensing import DepthFrame
from navmcp_edge.mapping.floor import Plane

_FROM_RIM_M = 0.06
"""Half of the narrowest hole that counts, which is 10 cm, plus half the floor between two rows of pixels."""


def floor_holes(frame: DepthFrame, plane: Plane) -> Floats:
    """N x 3, in the body's frame: points of the floor's plane that are well inside a patch with no depth."""
    blank = ~(np.isfinite(frame.range_m) & (frame.range_m > 0))
    # A patch may end just outside the picture, so the picture's edge counts as its rim.
    blank[[0, -1]] = blank[:, [0, -1]] = False
    inside = _on_floor(frame, plane, *np.nonzero(blank))
    near: Floats = inside[np.linalg.norm(inside[:, :2] - frame.to_body[:2, 3], axis=1) <= HOLE_RANGE_M]
    if not len(near):
        return near
    rim = _on_floor(frame, plane, *np.nonzero(ndimage.binary_dilation(blank) & ~blank))
    holes: Floats = near[np.isinf(KDTree(rim).query(near, distance_upper_bound=_FROM_RIM_M)[0])]
    return holes


def _on_floor(frame: DepthFrame, plane: Plane, rows: Ints, columns: Ints) -> Floats:
    """Where the rays of these pixels meet the plane. Those that never do are left out."""
    lens, camera = frame.intrinsics, frame.to_body[:3, 3]
    right, down = (columns - lens.cx) / lens.fx, (rows - lens.cy) / lens.fy
    rays = np.stack([right, down, np.ones_like(right)], axis=-1) @ frame.to_body[:3, :3].T
    descent = rays @ (plane.ahead, plane.left, -1)
    eye_m = camera[2] - plane.height_m(camera[0], camera[1])
    points: Floats = camera + rays[descent > 0] * (eye_m / descent[descent > 0, None])
    return points
