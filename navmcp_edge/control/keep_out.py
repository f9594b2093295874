"""The guard's test of a sweep against the operator's keep-out lines. Depth has no say in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask
from navmcp_edge.core.marks import LINE_DRIFT_SHARE, Fence

_LEAST_GAIN_SHARE = 5 * LINE_DRIFT_SHARE
"""Of the way walked inside a margin. Walking along a line would only let drift carry the body onto it."""
_TREMBLE_M = 0.005
"""A standing body reports a small velocity, which must not count as moving nearer."""
_TOUCHING_M = 0.05
"""The spacing of the outline's points: a line this near to one may run between two of them."""


def keeps_out(x: Floats, y: Floats, fences: Iterable[Fence]) -> Mask:
    """Which sweeps, each moments x points, stay out of every margin; or, from inside one, lead away from its line."""
    allowed = np.ones(len(x), np.bool_)
    walked_m = np.hypot(np.diff(x.mean(axis=2)), np.diff(y.mean(axis=2))).sum(axis=1)
    for fence, gap_m in _gaps(x, y, fences):
        if gap_m[0, 0] >= fence.margin_m:
            allowed &= gap_m.min(axis=1) >= fence.margin_m
        else:
            gain_m = gap_m - gap_m[:, :1]
            allowed &= (gain_m.min(axis=1) >= -_TREMBLE_M) & (gain_m[:, -1] > _LEAST_GAIN_SHARE * walked_m)
    return allowed


def stops_short(x: Floats, y: Floats, fences: Iterable[Fence]) -> Mask:
    """Which sweeps come no nearer to touching a line. They may use up its margin."""
    allowed = np.ones(len(x), np.bool_)
    for _, gap_m in _gaps(x, y, fences):
        allowed &= gap_m.min(axis=1) >= min(gap_m[0, 0], _TOUCHING_M) - _TREMBLE_M
    return allowed


def _gaps(x: Floats, y: Floats, fences: Iterable[Fence]) -> Iterator[tuple[Fence, Floats]]:
    """Each line within reach, with the body's gap from it: sweeps x moments."""
    centre_x, centre_y = x[0, 0].mean(), y[0, 0].mean()
    reach_m = np.hypot(x - centre_x, y - centre_y).max()
    for fence in fences:
        away_x, away_y = fence.offset(centre_x, centre_y)
        if (off_m := np.hypot(away_x, away_y)) > reach_m + fence.margin_m:
            continue
        gap_m = fence.distance_m(x, y).min(axis=2)
        if gap_m[0, 0] < _TOUCHING_M:  # It was drawn through the body, which may leave to the side of its centre.
            along_m = (x * away_x + y * away_y).min(axis=2) / max(off_m, _TREMBLE_M)
            gap_m = gap_m[0, 0] + along_m - along_m[0, 0]
        yield fence, gap_m
