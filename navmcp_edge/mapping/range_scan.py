"""Sorts a depth frame into floor, obstacles and drops, once, for both the guard and the map."""

from __future__ import annotations

import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Mask
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import NOISE_PER_M2, Scan
from navmcp_edge.core.sensing import DepthFrame
from navmcp_edge.mapping.depth_filters import flying_pixels, reflections, specks
from navmcp_edge.mapping.floor import MAX_SLOPE, Plane, floor_plane, follow_floor
from navmcp_edge.mapping.floor_holes import floor_holes

MAX_RANGE_M = 5.0
"""Beyond this a D435i's depth is out by more than two map cells."""
FLOOR_RANGE_M = 4.0
"""Beyond this one row of pixels spans so much floor that a drop cannot be placed."""
TILT_ERROR_RAD = 0.02
"""A little over one degree: how wrong the slope of the floor may be, beyond where it was followed."""
_CRISP_RANGE_M = 2.0
"""Within this a single pixel is placed to half a cell and needs no averaging."""
_SURFACES_PER_COLUMN = 2


def scan_depth(frame: DepthFrame, profile: RobotProfile) -> Scan:
    """Sort a frame's pixels by height over the floor. One that is too far off to be told from floor is left out."""
    points = frame.in_body_frame()
    ahead, left, height = points
    camera = frame.to_body[:3, 3]
    depth = ahead - np.float32(camera[0])

    range_m = np.where(np.isnan(depth), depth, frame.range_m)
    height[flying_pixels(range_m)] = np.nan

    found = floor_plane(frame, profile)
    plane = found or Plane()
    height -= plane.height_m(ahead, left)
    floor_m, floor_depth_m = follow_floor(frame, plane, depth, height, profile)
    height -= floor_m
    doubt = np.maximum(TILT_ERROR_RAD * depth + 0.01, profile.step_height_m)
    level = np.abs(height) <= profile.step_height_m
    low = height <= profile.height_m + 0.02  # The gait lifts the body by about this much.
    raised = (depth <= MAX_RANGE_M) & (height > doubt)
    speckled = specks(range_m, raised)
    raised &= ~speckled

    solid = _paired(low & raised, depth)
    obstacles, nearest_m = _surfaces(points, depth, solid)

    sunken = height < -doubt
    eye_m = float(camera[2] - plane.height_m(camera[0], camera[1]))
    # The foot of a wall is as low as the floor, but stairs may go down beneath it, and noise scatters it to both sides.
    level &= ~_on_surface(nearest_m, depth)
    drops, columns = _drops(frame, points, sunken, level, eye_m - floor_m, floor_depth_m)
    drop_m = drops[:, 0] - camera[0]
    placed = drop_m <= FLOOR_RANGE_M
    np.minimum.at(nearest_m, columns, drop_m)

    floor = level & (depth <= FLOOR_RANGE_M) & ~_on_surface(nearest_m, depth)
    flown_m = np.minimum(np.where(low, depth, 0).max(axis=0), np.minimum(nearest_m, MAX_RANGE_M))

    to_odometry = frame.pose.matrix()

    def in_odometry(local: Floats) -> Floats:
        moved: Floats = local @ to_odometry[:3, :3].T + to_odometry[:3, 3]
        return moved

    return Scan(
        t=frame.t,
        pose=frame.pose,
        origin=in_odometry(camera),
        floor=in_odometry(points[:, :, ::2][:, floor[:, ::2]].T)[:, :2],
        obstacles=in_odometry(obstacles),
        overhead=in_odometry(points[:, ::4, ::2][:, (~low & raised)[::4, ::2]].T),
        drops=in_odometry(drops[placed][::2])[:, :2],
        sight=in_odometry(_column_ends(frame, flown_m))[:, :2],
        specks=in_odometry(points[:, speckled & low].T),
        holes=in_odometry(floor_holes(frame, plane))[:, :2],
        floor_slope=found.ahead if found else None,
    )


def _drops(
    frame: DepthFrame, points: Floats, sunken: Mask, level: Mask, eye_m: Floats, floor_depth_m: Floats
) -> tuple[Floats, Ints]:
    """Where rays went below the floor, and their columns. `eye_m` is the camera's height over each pixel's floor."""
    if not sunken.any():
        return np.empty((0, 3)), np.empty(0, np.intp)
    camera = frame.to_body[:3, 3].astype(np.float32)
    depth, below_m, above_m = points[0] - camera[0], -points[2][sunken], np.maximum(eye_m[sunken], 0)
    share = above_m / (above_m + below_m)
    crossing_m = depth[sunken] * share
    # From far off, a ramp down is seen so nearly edge on that it may fall by more than a step between two rows.
    slant = np.hypot(1, (points[1][sunken] - camera[1]) / depth[sunken])
    ramp = (slant * crossing_m > _CRISP_RANGE_M) & (below_m < MAX_SLOPE * slant * (depth - floor_depth_m)[sunken])
    row_m = crossing_m**2 / (camera[2] * frame.intrinsics.fy)
    dropped = sunken.copy()
    dropped[sunken] = ~ramp & ~reflections(depth, level, sunken, crossing_m, row_m)
    dropped = _paired(dropped, depth)
    share -= row_m / 2 / depth[sunken]  # The edge lies between two rows.
    return camera + (points[:, dropped].T - camera) * share[dropped[sunken], None], np.nonzero(dropped)[1]


def _paired(pixels: Mask, depth: Floats) -> Mask:
    """The pixels that have a neighbour at the same depth. This drops lone stereo errors, and keeps a thin leg."""
    kept = np.zeros_like(pixels)
    if pixels.any():
        alike_m = _thickness_m(depth) + 0.03
        for one, next_one in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
            pair = pixels[one] & pixels[next_one] & (np.abs(depth[one] - depth[next_one]) < alike_m[one])
            kept[one] |= pair
            kept[next_one] |= pair
    return kept


def _on_surface(surface_m: Floats, depth: Floats) -> Mask:
    """The pixels as deep as their column's surface."""
    return np.abs(depth - surface_m) < _thickness_m(np.minimum(surface_m, MAX_RANGE_M))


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
