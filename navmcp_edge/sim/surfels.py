"""A scene as one small piece of plane in each voxel, which takes beams far faster than its triangles would."""

from __future__ import annotations

import numpy as np

from navmcp_edge.core.geometry import Floats, Ints, Point
from navmcp_edge.sim.triangles import area_normals, bounding_boxes, overlapping

VOXEL_M = 0.1
HEIGHTS_M = (-1.03, 2.0)
"""No beam of a Go2's lidar rises above this. The floor lies inside a voxel, not on its side."""
REACH_M = 110.0
"""From the start: more than half of the widest map."""
_SAMPLES_PER_M2 = 500
_LONGEST_M = 2.0
_BATCH = 20_000
_RADIUS_M = 0.1
_STEP_M, _STRETCHES = 0.07, (7, 20, 50)


class Surfels:
    def __init__(self, triangles: Floats, about: Point) -> None:
        low, high = (
            (about[0] + side, about[1] + side, z) for side, z in zip((-REACH_M, REACH_M), HEIGHTS_M, strict=True)
        )
        triangles = _split(triangles.astype(np.float32), low, high)
        corners = triangles.reshape(-1, 3)
        self._corner = np.append(corners[:, :2].min(axis=0) - 1.53 * VOXEL_M, low[2]).astype(np.float32)
        top = np.append(corners[:, :2].max(axis=0) + 2 * VOXEL_M, high[2])
        self._index = np.zeros(np.ceil((top - self._corner) / VOXEL_M).astype(int), np.int32)
        chance, planes, count = np.random.default_rng(0), [np.zeros((1, 6), np.float32)], 1
        for batch in np.array_split(triangles, len(triangles) // _BATCH + 1):
            normals = area_normals(batch)
            area_m2 = np.linalg.norm(normals, axis=1)
            owners = np.arange(len(batch)).repeat((area_m2 * _SAMPLES_PER_M2 + chance.random(len(batch))).astype(int))
            one, other = chance.random((2, len(owners)), np.float32)
            a, b, c = batch.transpose(1, 2, 0).take(owners, axis=2)
            points = a + np.minimum(one, other) * (b - c) + np.maximum(one, other) * (c - a)
            within = np.flatnonzero((points[2] > low[2] + VOXEL_M) & (points[2] < high[2] - VOXEL_M))
            order = chance.permutation(within)  # The last sample in a voxel wins, so shuffling favours larger faces.
            voxels, index = self._voxels((points - self._corner[:, None]) / VOXEL_M)[order], self._index.ravel()
            index[voxels] = order
            stands = index[voxels] == order
            voxels, chosen = voxels[stands], order[stands]
            index[voxels] = count + np.arange(len(voxels))
            planes.append(np.hstack([points.T[chosen], normals[owners[chosen]] / area_m2[owners[chosen], None]]))
            count += len(voxels)
        self._planes = np.concatenate(planes)

    def cast(self, eye: Floats, ways: Floats, far_m: float) -> Floats:
        """How far each beam goes. Infinite if it meets nothing."""
        eye, ways = eye.astype(np.float32), ways.astype(np.float32)
        range_m, flying = np.full(len(ways), np.inf, np.float32), np.arange(len(ways))
        start, strides = (eye - self._corner) / VOXEL_M, ways.T / VOXEL_M
        # Most beams soon meet the floor, so each stretch is walked only by those still flying.
        for along_m in np.split(np.arange(0, far_m, _STEP_M, dtype=np.float32), _STRETCHES):
            found = self._index.take(self._voxels(start[:, None, None] + strides[:, flying, None] * along_m))
            beams, planes = flying[np.nonzero(found)[0]], self._planes.take(found[found > 0], axis=0)
            offsets, normals, own = planes[:, :3] - eye, planes[:, 3:], ways.take(beams, axis=0)
            hit_m = _dot(offsets, normals) / (_dot(own, normals) + np.float32(1e-9))
            off = own * hit_m[:, None] - offsets
            hits = (hit_m > 0) & (_dot(off, off) < _RADIUS_M**2)
            np.minimum.at(range_m, beams[hits], hit_m[hits])
            flying = flying[np.isinf(range_m[flying])]
        return range_m.astype(float)

    def _voxels(self, axes: Floats) -> Ints:
        """From x, y and z in voxels. What is outside falls in the empty border."""
        x, y, z = (axis.clip(0, size - 1).astype(np.int32) for axis, size in zip(axes, self._index.shape, strict=True))
        return np.asarray((x * self._index.shape[1] + y) * self._index.shape[2] + z)


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.einsum("ni,ni->n", one, other))


def _split(triangles: Floats, low: tuple[float, ...], high: tuple[float, ...]) -> Floats:
    """Those that reach into a box, halved until none is long, so that a vast floor is sampled only where it counts."""
    done = []
    while len(triangles := triangles[overlapping(bounding_boxes(triangles), low, high)]):
        sides_m = np.linalg.norm(triangles - triangles[:, [1, 2, 0]], axis=2)
        long = sides_m.max(axis=1) > _LONGEST_M
        done.append(triangles[~long])
        order = (sides_m[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[long], order[..., None], axis=1).transpose(1, 0, 2)
        triangles = np.concatenate([np.stack([end, (a + b) / 2, c], axis=1) for end in (a, b)])
    return np.concatenate(done)
