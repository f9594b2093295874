"""What stands in one patrol's views where another's saw empty space."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import Floats, Ints, Mask
from navmcp_edge.core.patrol import DepthView
from navmcp_edge.core.records import Citation, Position
from navmcp_edge.mapping.slam.nodes import thinned
from navmcp_edge.perception.depth_views import RANGE_M, box_around, shows, shows_empty, surface_points

_VOXEL_M = 0.05
_SAME_SURFACE_M = 0.13
_JOINED_M = 0.3
_LEAST_POINTS, _LEAST_M = 12, 0.15
"""About a third of the face of a 0.3 m box."""
_MOST_FLEETING = 0.3
"""A shape is someone passing, or noise, if its own patrol also saw more than this share of it empty."""


@dataclass(frozen=True, eq=False)
class Difference:
    points: Floats
    there: DepthView
    """The view that shows most of it."""
    empty: DepthView
    """The other patrol's view that shows most of its place empty."""

    @property
    def position(self) -> Position:
        x, y, z = ((self.points.min(axis=0) + self.points.max(axis=0)) / 2).tolist()
        return x, y, z

    @property
    def size_m(self) -> float:
        return float(np.linalg.norm(np.ptp(self.points, axis=0)))

    def cite(self, claim: str, *, empty: bool = False) -> Citation:
        view = self.empty if empty else self.there
        return Citation(
            view.keyframe, claim, box_around(view, self.points[(shows_empty if empty else shows)(view, self.points)])
        )


def differences(ours: Sequence[DepthView], theirs: Sequence[DepthView]) -> list[Difference]:
    """Never seeing a place is no evidence: one of `theirs` must have looked through it."""
    points, others = _surfaces(ours), _surfaces(theirs)
    if len(others):
        points = points[np.isinf(KDTree(others).query(points, distance_upper_bound=_SAME_SURFACE_M)[0])]
    points = points[_counts(theirs, points, shows_empty) > 0]
    if not len(points):
        return []
    tree = KDTree(points)
    count, parts = connected_components(tree.sparse_distance_matrix(tree, _JOINED_M).tocsr(), directed=False)
    fleeting, found = _counts(ours, points, shows_empty) > 0, []
    for part in range(count):
        own = points[parts == part]
        broad = np.count_nonzero(np.ptp(own, axis=0) >= _LEAST_M) >= 2
        if len(own) >= _LEAST_POINTS and broad and fleeting[parts == part].mean() <= _MOST_FLEETING:
            there, empty = _best(ours, own, shows), _best(theirs, own, shows_empty)
            found += [Difference(own, there, empty)] * bool(shows(there, own).any())
    return found


def _surfaces(views: Sequence[DepthView]) -> Floats:
    each = [thinned(surface_points(view), _VOXEL_M, 3) for view in views]
    return thinned(np.concatenate([np.empty((0, 3)), *each]), _VOXEL_M, 3)


def _counts(views: Sequence[DepthView], points: Floats, test: Callable[[DepthView, Floats], Mask]) -> Ints:
    counts = np.zeros(len(points), int)
    for view in views:
        near = np.abs(points[:, :2] - view.keyframe.pose.xy).max(axis=1, initial=0) < 1.4 * RANGE_M
        counts[near] += test(view, points[near])
    return counts


def _best(views: Sequence[DepthView], points: Floats, test: Callable[[DepthView, Floats], Mask]) -> DepthView:
    """Among the views in which the most points pass `test`, within a fifth, the nearest."""
    counts, (x, y) = [int(test(view, points).sum()) for view in views], points[:, :2].mean(axis=0).tolist()
    good = [view for view, count in zip(views, counts, strict=True) if count >= 0.8 * max(counts)]
    return min(good, key=lambda view: view.keyframe.pose.distance_to((x, y)))
