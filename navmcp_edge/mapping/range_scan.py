"""Sorts a depth frame into floor, obstacles and drops, once, for both the guard and the map."""

from __future__ import annotations

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import NOISE_PER_M2, Scan
from navmcp_edge.core.sensing import DepthFrame

MAX_RANGE_M = 5.0
"""Beyond this a D435i's depth is out by more than two map cells."""
FLOOR_RANGE_M = 4.0
"""Beyond this one row of pixels spans so much floor that a drop cannot be placed."""
TILT_ERROR_RAD = 0.02
"""A little over one degree: how wrong the body's own roll and pitch may be."""
_CRISP_RANGE_M = 2.0
"""Within this a single pixel is placed to half a cell and needs no averaging."""
_SURFACES_PER_COLUMN = 2


def scan_depth(frame: DepthFrame, profile: RobotProfile) -> Scan:
    """Sort a frame's pixels by height. One that is too far off to be told from floor is left out."""
    points = _in_body_frame(frame)
    ahead, _, height = points
    camera = frame.to_body[:3, 3]
    depth = ahead - np.float32(camera[0])
    doubt = np.maximum(TILT_ERROR_RAD * depth + 0.01, profile.step_height_m)
    low = height <= profile.height_m + 0.02  # The gait lifts the body by about this much.
    in_range = depth <= MAX_RANGE_M

    solid = _without_specks(low & in_range & (height > doubt), depth)
    obstacles, nearest_m = _surfaces(points, depth, solid)

    sunken = _without_specks(height < -doubt, depth)
    below = points[:, sunken].T
    drops = camera + (below - camera) * (camera[2] / (camera[2] - below[:, 2:]))
    drop_m = drops[:, 0] - camera[0]
    placed = drop_m <= FLOOR_RANGE_M
    np.minimum.at(nearest_m, np.nonzero(sunken)[1], drop_m)

    # The foot of a wall is as low as the floor, and noise would scatter it to both sides of the wall.
    at_foot = np.abs(depth - nearest_m) < _thickness_m(np.minimum(nearest_m, MAX_RANGE_M))
    floor = (np.abs(height) <= profile.step_height_m) & (depth <= FLOOR_RANGE_M) & ~at_foot
    flown_m = np.minimum(np.where(low, depth, 0).max(axis=0), np.minimum(nearest_m, MAX_RANGE_M))

    def in_odometry(local: Floats) -> Floats:
        to_odometry = frame.pose.matrix()
        moved: Floats = local @ to_odometry[:3, :3].T + to_odometry[:3, 3]
        return moved

    return Scan(
        t=frame.t,
        pose=frame.pose,
        origin=in_odometry(camera),
        floor=in_odometry(points[:, :, ::2][:, floor[:, ::2]].T)[:, :2],
        obstacles=in_odometry(obstacles),
        overhead=in_odometry(points[:, ::4, ::2][:, (~low & in_range)[::4, ::2]].T),
        drops=in_odometry(drops[placed][::2])[:, :2],
        sight=in_odometry(_column_ends(frame, flown_m))[:, :2],
    )


def _in_body_frame(frame: DepthFrame) -> Floats:
    """3 x rows x columns; NaN where the depth is unknown, so that every comparison leaves it out."""
    lens, to_body = frame.intrinsics, frame.to_body.astype(np.float32)[:3, :, None, None]
    known = np.isfinite(frame.range_m) & (frame.range_m > 0)
    range_m = np.where(known, frame.range_m, np.nan).astype(np.float32, copy=False)
    right = ((np.arange(lens.width) - lens.cx) / lens.fx).astype(np.float32)
    down = ((np.arange(lens.height) - lens.cy) / lens.fy).astype(np.float32)[:, None]
    points: Floats = (to_body[:, 0] * right + (to_body[:, 1] * down + to_body[:, 2])) * range_m + to_body[:, 3]
    return points


def _without_specks(pixels: Mask, depth: Floats) -> Mask:
    """Stereo matching makes lone wrong pixels. A leg one pixel wide still has its like above and below."""
    kept = np.zeros_like(pixels)
    if pixels.any():
        alike_m = _thickness_m(depth) + 0.03
        for one, next_one in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
            pair = pixels[one] & pixels[next_one] & (np.abs(depth[one] - depth[next_one]) < alike_m[one])
            kept[one] |= pair
            kept[next_one] |= pair
    return kept


def _thickness_m(depth_m: Floats) -> Floats:
    """How deep noise makes a flat surface look."""
    thickness: Floats = 0.02 + 5 * NOISE_PER_M2 * depth_m**2
    return thickness


def _surfaces(points: Floats, depth: Floats, solid: Mask) -> tuple[Floats, Floats]:
    """Obstacle points, and each column's depth to its nearest. Averaging down a column keeps far doorways open."""
    rows = solid.any(axis=1)
    points, depth, left = points[:, rows], depth[rows], solid[rows]
    found, nearest_m = [], np.full(solid.shape[1], np.inf)
    for _ in range(_SURFACES_PER_COLUMN):
        front_m = np.where(left, depth, np.inf).min(axis=0, initial=np.inf)
        surface = left & (depth <= front_m + _thickness_m(front_m))
        pixels = surface.sum(axis=0)
        hit = pixels > 0
        found.append((np.where(surface, points, 0).sum(axis=1)[:, hit] / pixels[hit]).T)
        left = left & ~surface
        nearest_m[hit] = np.minimum(nearest_m[hit], np.where(surface, depth, 0).sum(axis=0)[hit] / pixels[hit])
    left &= depth < _CRISP_RANGE_M
    found.append(points[:, ::2, ::3][:, left[::2, ::3]].T)
    return np.concatenate(found), nearest_m


def _column_ends(frame: DepthFrame, flown_m: Floats) -> Floats:
    """Where each column's level ray is after flying so far forward, in the body's frame."""
    lens, axes = frame.intrinsics, frame.to_body[:3, :3]
    columns = np.flatnonzero(flown_m > 0)
    right = (columns - lens.cx) / lens.fx
    down = -(axes[2, 0] * right + axes[2, 2]) / axes[2, 1]
    rays = np.stack([right, down, np.ones_like(right)], axis=-1) @ axes.T
    ends: Floats = frame.to_body[:3, 3] + rays * (flown_m[columns] / rays[:, 0])[:, None]
    return ends
