"""The colours of surfaces, which tell apart rooms that are alike in plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import Floats, Mask
from navmcp_edge.core.sensing import View
from navmcp_edge.mapping.slam.nodes import Node, thinned, voxel_keys

VOXEL_M = 0.15
_RANGE_M = 4.0
_STRIDE = 3
_PICTURE_SIZE = (96, 54)
_PAIRED_M, _LEAST_PAIRS = 0.2, 100
_FLOOR_M = 0.08
_STANDS_OUT, _LEAST_STANDING_OUT = 0.35, 40
_DARK = 8.0
"""Of 255. Added before the logarithm, since the colour of what is nearly black is noise."""
_HUE_WEIGHT = 3.0
"""Lamps and daylight change brightness from place to place far more than hue."""


def coloured_points(view: View) -> Floats:
    """N x 6 in the view's frame: x, y, z, and the logarithms of red, green and blue."""
    points, lens = view.depth.in_body_frame(_STRIDE, _STRIDE).reshape(3, -1).T, view.intrinsics
    optical = (points - view.to_body[:3, 3]) @ view.to_body[:3, :3]
    near = (optical[:, 2] > 0.1) & (optical[:, 2] < _RANGE_M)
    points, optical = points[near], optical[near]
    shares = (optical[:, :2] / optical[:, 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy)) / (lens.width, lens.height)
    shown = ((shares >= 0) & (shares < 1)).all(axis=1)
    columns, rows = (shares[shown] * _PICTURE_SIZE).astype(int).T
    rgb = cv2.resize(view.rgb, _PICTURE_SIZE, interpolation=cv2.INTER_AREA)[rows, columns]
    return view.pose.to_parent(thinned(np.hstack([points[shown], np.log(rgb + _DARK)]), VOXEL_M, 3))


def colours_of(nodes: Sequence[Node], older: Floats | None = None) -> Floats:
    """Theirs in the map frame, with those of `older` that they do not replace."""
    colours = thinned(np.concatenate([node.pose.to_parent(node.colours) for node in nodes]), VOXEL_M, 3)
    if older is None:
        return colours
    replaced = np.isin(voxel_keys(older[:, :3], VOXEL_M), voxel_keys(colours[:, :3], VOXEL_M))
    return np.concatenate([older[~replaced], colours])


class Likeness(NamedTuple):
    correlation: float
    agreement: float
    """The share of the places that stand out, in either, at which the two are alike."""


class Appearance:
    def __init__(self, colours: Floats) -> None:
        self._colours, self._tree = colours, KDTree(colours[:, :3])

    def compare(self, colours: Floats) -> Likeness:
        """These colours against the map's at the same places.

        Most rooms have pale walls and a darker floor, so only what stands out from its own wall or floor counts. That
        also takes out exposure and white balance.
        """
        apart_m, index = self._tree.query(colours[:, :3], distance_upper_bound=_PAIRED_M)
        paired = np.isfinite(apart_m)
        if paired.sum() < _LEAST_PAIRS:
            return Likeness(0.0, 0.0)
        floor = colours[paired, 2] < _FLOOR_M
        ours, theirs = _contrasts(colours[paired, 3:], floor), _contrasts(self._colours[index[paired], 3:], floor)
        stronger = np.maximum(np.linalg.norm(ours, axis=1), np.linalg.norm(theirs, axis=1))
        alike = (np.linalg.norm(ours - theirs, axis=1) < stronger / 2)[stronger > _STANDS_OUT]
        correlation = 2 * (ours * theirs).sum() / ((ours**2).sum() + (theirs**2).sum() + 1e-9)
        return Likeness(float(correlation), int(alike.sum()) / max(len(alike), _LEAST_STANDING_OUT))


def _contrasts(colours: Floats, floor: Mask) -> Floats:
    brightness = colours.mean(axis=1, keepdims=True)
    parts = np.hstack([brightness, _HUE_WEIGHT * (colours - brightness)])
    for kind in (floor, ~floor):
        if kind.any():
            parts[kind] -= np.median(parts[kind], axis=0)
    return parts
