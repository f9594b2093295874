"""Geometry of triangles, each array of them N x 3 corners x 3."""

from __future__ import annotations

import math

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask

_NEXT, _PREVIOUS = [1, 2, 0], [2, 0, 1]


def area_normals(triangles: Floats) -> Floats:
    """N x 3, each as long as its triangle is large."""
    normals: Floats = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2
    return normals


def bounding_boxes(triangles: Floats) -> Floats:
    """6 x N: each triangle's low corner, and its high corner negated."""
    a, b, c = triangles.transpose(1, 2, 0)
    return np.ascontiguousarray(np.concatenate([np.minimum(np.minimum(a, b), c), -np.maximum(np.maximum(a, b), c)]))


def overlapping(boxes: Floats, low: tuple[float, ...], high: tuple[float, ...]) -> Mask:
    """Which of these bounding boxes reach into the one between two corners."""
    reach: Mask = np.logical_and.reduce(boxes <= np.array([*high, *(-each for each in low)])[:, None])
    return reach


def interpolators(triangles: Floats) -> Floats:
    """N x 4 x 3. Times (x, y, 1), each gives a point's three barycentric weights, and the triangle's height there."""
    second, third = triangles[:, _NEXT], triangles[:, _PREVIOUS]
    constant = second[..., 0] * third[..., 1] - second[..., 1] * third[..., 0]
    weights = np.stack([second[..., 1] - third[..., 1], third[..., 0] - second[..., 0], constant], axis=-1)
    total = constant.sum(axis=1)
    upright = np.abs(total) < 1e-9
    weights /= np.where(upright, 1.0, total)[:, None, None]
    weights[upright] = 0, 0, -1  # A negative weight, so that no point is over an upright triangle.
    return np.concatenate([weights, (weights * triangles[..., 2:]).sum(axis=1, keepdims=True)], axis=1)


def heights_at(interpolating: Floats, points: Floats) -> Floats:
    """Triangles x points: the height at which a vertical line meets each, or minus infinity where it does not."""
    values = (interpolating.reshape(-1, 3) @ np.vstack([points.T, np.ones(len(points))])).reshape(-1, 4, len(points))
    return np.where(values[:, :3].min(axis=1) >= -1e-9, values[:, 3], -np.inf)


def outlines(triangles: Floats, low_m: float, high_m: float) -> Floats:
    """N x 2 ends x 3: the edges of what lies between two heights."""
    heights = triangles[..., 2]
    starts = triangles[(heights.max(axis=1) > low_m) & (heights.min(axis=1) < high_m)]
    if not len(starts):
        return np.empty((0, 2, 3))
    spans = starts[:, _NEXT] - starts
    rise = np.where(spans[..., 2:] == 0, 1e-12, spans[..., 2:])
    reached = (np.array([low_m, high_m]) - starts[..., 2:]) / rise
    shares = np.sort(reached, axis=-1)
    within = (shares[..., 0] <= 1) & (shares[..., 1] >= 0)
    pieces = [starts[within][:, None] + spans[within][:, None] * shares[within].clip(0, 1)[..., None]]
    for side, level in enumerate((low_m, high_m)):
        above = starts[..., 2] > level
        crosses = above != above[:, _NEXT]  # True of two of a triangle's edges, or of none.
        pieces.append((starts[crosses] + spans[crosses] * reached[crosses][:, side, None]).reshape(-1, 2, 3))
    return np.concatenate(pieces)


def winding(triangles: Floats) -> float:
    """The share of all directions from the origin in which they show their backs: 1 inside a solid, 0 outside."""
    a, b, c = (triangles / np.maximum(np.linalg.norm(triangles, axis=-1, keepdims=True), 1e-12)).transpose(1, 0, 2)
    angles = np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
    return float(angles.sum() / math.tau)
