"""Picks out what stereo matching invents: flying pixels, specks, and reflections in a shiny floor."""

from __future__ import annotations

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Mask
from navmcp_edge.core.scan import NOISE_PER_M2

_APART = 0.03
"""Depths that differ by this share are not on one surface, unless it is seen edge on."""
_NOISE_PER_M = 8 * NOISE_PER_M2
"""What noise can add to two steps in nearness, which is one over depth."""
_SPECK_SHARE = 0.05
"""Of the frame's height: the most that a speck measures."""
_SPECK_NEARER = 1.1
_REFLECTION_M, _REFLECTION_ROWS = 0.5, 6
"""The most floor that a reflection covers, near by and far off."""


def flying_pixels(range_m: Floats) -> Mask:
    """Those that hang between an edge and what is behind it. A thin leg is nearer than both its neighbours, so stays.

    `range_m` is NaN where unknown.
    """
    flying = np.zeros(range_m.shape, np.bool_)
    nearness = 1 / range_m  # Changes evenly across a plane, however it is turned.
    for near, found in ((nearness, flying), (nearness.T, flying.T)):
        steps = near[1:] - near[:-1]
        sizes = np.abs(steps)
        before, after = sizes[1:-2], sizes[2:-1]
        between = (steps[1:-2] * steps[2:-1] > 0) & (np.minimum(before, after) > _APART * near[2:-2])
        found[2:-2] |= between & (before + after > 4 * np.fmin(sizes[:-3], sizes[3:]) + _NOISE_PER_M)
    return flying


def specks(range_m: Floats, raised: Mask) -> Mask:
    """Small patches of the `raised` pixels, with nothing as near on a ring around them. A leg or a rail crosses it."""
    ring = np.ones((2 * max(round(_SPECK_SHARE * len(range_m)), 3) + 1,) * 2, np.uint8)
    ring[1:-1, 1:-1] = 0
    nearness = np.where(raised, 1 / range_m, 0).astype(np.float32, copy=False)
    alone: Mask = nearness > _SPECK_NEARER * cv2.dilate(nearness, ring)
    return alone


def reflections(depth: Floats, level: Mask, sunken: Mask, crossing_m: Floats, row_m: Floats) -> Mask:
    """For each `sunken` pixel, whether it lies underneath floor that is seen just beyond where its ray went in.

    The far side of a real hole would have stopped the ray. `crossing_m` is the depth at which each went in, and
    `row_m` how much floor one row of pixels spans there.
    """
    resumes_m = np.minimum.accumulate(np.where(level, depth, np.inf), axis=0)[sunken]
    short = resumes_m - crossing_m < _REFLECTION_M + _REFLECTION_ROWS * row_m
    # The near part of a wide reflection could be a pit, but its far rim still lies underneath the floor.
    rims = np.maximum.accumulate(np.where(level, np.arange(len(depth))[:, None], 0), axis=0)[sunken] + 1
    rim_m = depth[rims, np.nonzero(sunken)[1]]
    mirrored: Mask = short & (resumes_m < np.fmax((1 - _APART) * depth[sunken], (1 - 5 * _APART) * rim_m))
    return mirrored
