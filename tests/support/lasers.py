"""Flat worlds of wall segments, and a planar laser in them."""

import math

import numpy as np

from navmcp_edge.core.geometry import Pose


def walls_of(*boxes):
    """N x 2 ends x 2, from boxes given as left, bottom, right and top."""
    corners = [[(a, b), (c, b), (c, d), (a, d)] for a, b, c, d in boxes]
    return np.array([(each[i], each[(i + 1) % 4]) for each in corners for i in range(4)], float)


_PILLARS = [(x, y, x + 0.4, y + 0.4) for x in (2.3, 5.1, 9.4, 12.2) for y in (-1.5, 11.1)]
_PILLARS += [(x, y, x + 0.4, y + 0.4) for x in (-1.5, 17.1) for y in (2.2, 6.7)]
RING = walls_of((-1.5, -1.5, 17.5, 11.5), (1.5, 1.5, 14.5, 8.5), *_PILLARS)
"""A corridor round a block, with pillars. Its middle runs from (0, 0) to (16, 10)."""


def lap(laps):
    """Poses along the middle of `RING`."""
    poses = []
    for index, (corner, length) in enumerate((((0, 0), 16), ((16, 0), 10), ((16, 10), 16), ((0, 10), 10))):
        start = Pose(*corner, index * math.pi / 2)
        poses += [start.compose(Pose(step * 0.4)) for step in range(round(length / 0.4))]
        poses += [start.compose(Pose(length, 0, turn * math.pi / 8)) for turn in range(4)]
    return (poses * math.ceil(laps))[: round(laps * len(poses))]


def ranges_m(walls, pose, bearings):
    starts, ends = pose.to_local(walls[:, 0]) @ (1, 1j), pose.to_local(walls[:, 1]) @ (1, 1j)
    ways, spans = np.exp(1j * bearings)[:, None], ends - starts
    with np.errstate(divide="ignore", invalid="ignore"):
        across = (ways.conj() * spans).imag
        along, share = (starts.conj() * spans).imag / across, (starts.conj() * ways).imag / across
    return np.where((along > 0) & (share >= 0) & (share <= 1), along, np.inf).min(axis=1)


def laser(walls, pose, range_m, chance):
    """N x 2, relative to the pose."""
    bearings = np.linspace(-2, 2, 240)
    found_m = ranges_m(walls, pose, bearings) + chance.normal(0, 0.015, len(bearings))
    seen = found_m < range_m
    return found_m[seen, None] * np.stack([np.cos(bearings), np.sin(bearings)], axis=-1)[seen]
