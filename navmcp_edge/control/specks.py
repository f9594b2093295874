"""Tells a small real thing from a speck of false depth: it is still there in a later frame."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.scan import Scan

_SCANS = 2
"""So that it may be missing from one frame in between."""
_SAME_PLACE_M = 0.04


class SpeckFilter:
    def __init__(self) -> None:
        self._earlier: deque[Floats] = deque([np.empty((0, 3))], maxlen=_SCANS)

    def confirmed(self, scan: Scan) -> Scan:
        """The scan, with those of its specks that were seen before among its obstacles."""
        earlier = np.concatenate(self._earlier)
        self._earlier.append(scan.specks)
        if not len(earlier) or not len(scan.specks):
            return scan
        again = KDTree(earlier).query(scan.specks)[0] <= _SAME_PLACE_M
        return replace(scan, obstacles=np.concatenate([scan.obstacles, scan.specks[again]]))
