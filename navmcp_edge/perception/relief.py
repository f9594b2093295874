"""Whether what is in a box stands out from the wall, or is flat like a poster or a picture on a screen."""

from __future__ import annotations

from typing import Literal

import numpy as np

from navmcp_edge.core.records import Sighting
from navmcp_edge.core.scan import NOISE_PER_M2
from navmcp_edge.perception.sightings import Cloud

Relief = Literal["solid", "flat", "unclear"]
"""`unclear`: it looks flat, but so might a solid thing from that far, or one of which only an end is in the picture."""

_LEAST_POINTS = 20
_ON_PLANE_SHARE = 0.97
_MARGIN, _MARGIN_SHARE, _FRAME_M = 1.25, 0.6, 0.08
"""Most of a margin round a picture lies in its plane too, to within a frame's depth. Not so round a sofa's back."""
_THINNEST_SHARE = 0.25
"""Of its shorter side: a solid thing stands out at least this far."""
_MOST_LEAN = 0.35
"""The upward part of a wall's normal."""
_END_SHARE = 0.3
"""Of the picture's width. A narrower box at its side may hold just one face of a thing."""


def relief(sighting: Sighting, cloud: Cloud) -> Relief:
    inside = cloud.within(sighting.box, 0.9)
    margin = cloud.within(sighting.box, _MARGIN) & ~cloud.within(sighting.box)
    if inside.sum() < _LEAST_POINTS or not margin.any():
        return "solid"
    centre = cloud.points[inside].mean(axis=0)
    normal = np.linalg.eigh(np.cov(cloud.points[inside].T))[1][:, 0]
    off_m = np.abs((cloud.points - centre) @ normal)
    noise_m = 0.02 + 3 * NOISE_PER_M2 * float(np.median(cloud.depth_m[inside])) ** 2
    on_plane = (off_m[inside] < noise_m).mean() >= _ON_PLANE_SHARE
    if abs(normal[2]) > _MOST_LEAN or not on_plane or (off_m[margin] < noise_m + _FRAME_M).mean() < _MARGIN_SHARE:
        return "solid"
    if sighting.cut_off and sighting.box[2] - sighting.box[0] < _END_SHARE:
        return "unclear"
    return "flat" if noise_m < _THINNEST_SHARE * min(sighting.width_m, sighting.height_m) else "unclear"
