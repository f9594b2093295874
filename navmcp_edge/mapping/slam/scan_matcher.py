"""Fits a scan to a submap from a near guess, by point-to-line ICP, and says how well each direction is held."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import Floats, Pose, wrap

FITS_M = 0.12
"""A point this near to a surface of the submap lies on it."""
LEAST_POINTS = 12
_NEIGHBOURS, _NEIGHBOURHOOD_M = 12, 0.35
_STRAIGHT = 0.25
"""Neighbours lie on a line if their variance across it is less than this share of that along it."""
_BLOB_WEIGHT = 0.2
"""Of a point on a leg or a corner, which shows a different side from each viewpoint."""
_PAIRED_M = 0.3
_NOISE_M = 0.05
_INDEPENDENT_POINTS = 60
"""The errors of a scan's points are alike, so more than this many add no certainty."""
_LEAST_SUPPORT = 0.04
"""A direction that a smaller share of the points hold may be held only by noise, as along a bare corridor."""
_ROUNDS = 12
_SETTLED = 5e-4


@dataclass(frozen=True, eq=False)
class Match:
    pose: Pose
    information: Floats
    """3 x 3: what the points alone say of x, y and yaw, along the map's axes."""
    fit: float
    """The share of the points that lie on the submap."""


class Submap:
    """Points in the map frame, each with the line that it lies on."""

    def __init__(self, points: Floats) -> None:
        self._tree = KDTree(points)
        apart_m, index = self._tree.query(points, _NEIGHBOURS, distance_upper_bound=_NEIGHBOURHOOD_M)
        near = np.isfinite(apart_m)
        counts = near.sum(axis=1)
        offsets = (points[np.where(near, index, 0)] - points[:, None]) * near[..., None]
        mean = offsets.sum(axis=1) / counts[:, None]
        x, y = np.moveaxis((offsets - mean[:, None]) * near[..., None], -1, 0)
        xx, xy, yy = (x * x).sum(axis=1), (x * y).sum(axis=1), (y * y).sum(axis=1)
        spread = np.hypot(xx - yy, 2 * xy)
        straight = (counts >= 3) & (xx + yy - spread < _STRAIGHT * (xx + yy + spread))
        along = np.arctan2(2 * xy, xx - yy) / 2
        normals = np.stack([-np.sin(along), np.cos(along)], axis=-1)
        self._centres = points + mean * straight[:, None]
        blob = (_BLOB_WEIGHT * (counts >= 3))[:, None, None] * np.eye(2)
        self._weights = np.where(straight[:, None, None], normals[:, :, None] * normals[:, None], blob)

    def match(self, points: Floats, guess: Pose, prior: tuple[Pose, Floats] | None = None) -> Match:
        """`prior` is a pose with its information. With none, a direction that nothing holds stays near the guess."""
        expected, belief = prior or (guess, np.eye(3) / _PAIRED_M**2)
        pose = guess
        for _ in range(_ROUNDS):
            information, gradient = self._linearized(points, pose)
            off = np.array([pose.x - expected.x, pose.y - expected.y, wrap(pose.yaw - expected.yaw)])
            x, y, yaw = np.linalg.solve(information + belief, -gradient - belief @ off).tolist()
            pose = Pose(pose.x + x, pose.y + y, wrap(pose.yaw + yaw))
            if math.hypot(x, y, yaw) < _SETTLED:
                break
        on_it = np.isfinite(self._tree.query(pose.to_parent(points), distance_upper_bound=FITS_M)[0])
        return Match(pose, _without_noise(information), float(on_it.sum()) / max(len(points), 1))

    def _linearized(self, points: Floats, pose: Pose) -> tuple[Floats, Floats]:
        placed = pose.to_parent(points)
        apart_m, index = self._tree.query(placed, distance_upper_bound=_PAIRED_M)
        placed, index = placed[np.isfinite(apart_m)], index[np.isfinite(apart_m)]
        if len(placed) < LEAST_POINTS:
            return np.zeros((3, 3)), np.zeros(3)
        errors, weights = placed - self._centres[index], self._weights[index]
        trust = 1 / (1 + np.einsum("ni,nij,nj->n", errors, weights, errors) / _NOISE_M**2) ** 2
        jacobians = np.zeros((len(placed), 2, 3))
        jacobians[:, 0, 0] = jacobians[:, 1, 1] = 1
        jacobians[:, :, 2] = (placed - pose.xy)[:, ::-1] * (-1, 1)
        weighted = (weights * trust[:, None, None]) @ jacobians
        information = jacobians.reshape(-1, 3).T @ weighted.reshape(-1, 3)
        gradient = errors.ravel() @ weighted.reshape(-1, 3)

        scale = min(1, _INDEPENDENT_POINTS / len(placed)) / _NOISE_M**2
        return scale * information, scale * gradient


def _without_noise(information: Floats) -> Floats:
    support, ways = np.linalg.eigh(information[:2, :2])
    held = np.eye(3)
    if support[0] < _LEAST_SUPPORT * support.sum():
        held[:2, :2] -= np.outer(ways[:, 0], ways[:, 0])
    return held @ information @ held
