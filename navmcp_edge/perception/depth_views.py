"""Small depth pictures that a patrol keeps: what they show, and what they show to be empty."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import Floats, Mask
from navmcp_edge.core.grid import Grid
from navmcp_edge.core.patrol import DepthView
from navmcp_edge.core.records import Keyframe
from navmcp_edge.core.scan import NOISE_PER_M2
from navmcp_edge.core.sensing import Box
from navmcp_edge.perception.sightings import Cloud

SIZE = (96, 54)
RANGE_M = 4.0
ABOVE_FLOOR_M = 0.08
_NEAREST_M = 0.35
_BEYOND_M = 0.12
"""A ray must go this far past a point, and its noise besides, to show it empty."""
_ASIDE_M = 0.06
"""So must the rays this far to each side of it, since two patrols never agree exactly on where things are."""
_FLYING_M = 0.08
_LEGS_M, _PERSON_M = 0.4, 0.45
_AROUND_M = np.array([(0, 0), (0.15, 0), (-0.15, 0), (0, 0.15), (0, -0.15)])


def depth_view(keyframe: Keyframe, cloud: Cloud, people: Iterable[Box]) -> DepthView:
    """Each pixel has the nearest of its points. Boxes of people are left unknown."""
    depth_m = np.full(SIZE[::-1], np.inf, np.float32)
    columns, rows = np.minimum((cloud.across_down * SIZE).astype(int), np.subtract(SIZE, 1)).T
    np.minimum.at(depth_m, (rows, columns), cloud.depth_m)
    depth_m[np.isinf(depth_m)] = 0
    for box in people:
        left, top, right, bottom = np.add(np.multiply(box, SIZE * 2), (-2, -2, 3, 3)).clip(0).astype(int)
        depth_m[top:bottom, left:right] = 0
    lens, to_body = cloud.lens, np.linalg.inv(cloud.pose.matrix()) @ cloud.to_map
    return DepthView(keyframe, to_body, (lens.width / 2 / lens.fx, lens.height / 2 / lens.fy), depth_m)


def without_passers_by(view: DepthView, grid: Grid) -> DepthView:
    """What stood on floor that the map ends up showing open was on its way somewhere."""
    points = _all_points(view)
    low = (
        (view.depth_m > 0)
        & (view.depth_m < RANGE_M)
        & (points[..., 2] > 2 * ABOVE_FLOOR_M)
        & (points[..., 2] < _LEGS_M)
    )
    legs = points[low][:, :2]
    legs = legs[grid.free[grid.cells(legs[:, None] + _AROUND_M)].all(axis=1)]
    if len(legs) < 5:
        return view
    near = (KDTree(legs).query(points[..., :2])[0] < _PERSON_M) & (points[..., 2] > ABOVE_FLOOR_M)
    return replace(view, depth_m=np.where(near, 0, view.depth_m))


def surface_points(view: DepthView) -> Floats:
    """N x 3 on the map: all but the floor, flying pixels, and what is too far off to place."""
    points, depth_m = _all_points(view), view.depth_m
    placed = (depth_m > 0) & (depth_m < RANGE_M) & ~_flying(depth_m) & ~_flying(depth_m.T).T
    return np.asarray(points[placed & (points[..., 2] > ABOVE_FLOOR_M)])


def _flying(depth_m: Floats) -> Mask:
    """Pixels that hang between an edge on one side and what is behind it on the other."""
    steps_m = np.diff(np.pad(depth_m, ((0, 0), (1, 1)), "edge"))
    before_m, after_m = steps_m[:, :-1], steps_m[:, 1:]
    return np.asarray((before_m * after_m > 0) & (np.minimum(np.abs(before_m), np.abs(after_m)) > _FLYING_M))


def shows(view: DepthView, points: Floats) -> Mask:
    """Which points lie on what it shows."""
    optical = _optical(view, points)
    return np.asarray(np.abs(_depth_at(view, view.depth_m, optical) - optical[:, 2]) < _BEYOND_M) & _in_range(optical)


def shows_empty(view: DepthView, points: Floats) -> Mask:
    optical, nearest_m = _optical(view, points), ndimage.minimum_filter(view.depth_m, 3)
    past_m = optical[:, 2] + _BEYOND_M + 3 * NOISE_PER_M2 * optical[:, 2] ** 2
    empty = _in_range(optical)
    for side in (0, -_ASIDE_M, _ASIDE_M):
        empty &= _depth_at(view, nearest_m, np.add(optical, (side, 0, 0))) > past_m
    return empty


def box_around(view: DepthView, points: Floats) -> Box:
    shares = _shares(view, _optical(view, points))
    (left, top), (right, bottom) = (
        np.clip(edge, 0, 1).tolist() for edge in (shares.min(axis=0) - 0.02, shares.max(axis=0) + 0.02)
    )
    return left, top, right, bottom


def _to_map(view: DepthView) -> Floats:
    return view.keyframe.pose.matrix() @ view.to_body


def _all_points(view: DepthView) -> Floats:
    rays = (2 * (np.moveaxis(np.indices(view.depth_m.shape)[::-1], 0, -1) + 0.5) / SIZE - 1) * view.half_tangents
    optical, to_map = np.dstack([rays, np.ones(view.depth_m.shape)]) * view.depth_m[..., None], _to_map(view)
    return np.asarray(optical @ to_map[:3, :3].T + to_map[:3, 3])


def _optical(view: DepthView, points: Floats) -> Floats:
    to_map = _to_map(view)
    return np.asarray((points - to_map[:3, 3]) @ to_map[:3, :3])


def _shares(view: DepthView, optical: Floats) -> Floats:
    return np.asarray(optical[:, :2] / np.maximum(optical[:, 2:], 1e-3) / view.half_tangents / 2 + 0.5)


def _in_range(optical: Floats) -> Mask:
    return (optical[:, 2] > _NEAREST_M) & (optical[:, 2] < RANGE_M)


def _depth_at(view: DepthView, depth_m: Floats, optical: Floats) -> Floats:
    shares = _shares(view, optical)
    columns, rows = (shares * SIZE).clip(0, np.subtract(SIZE, 1)).astype(int).T
    return np.where(((shares >= 0) & (shares < 1)).all(axis=1), depth_m[rows, columns], 0)
