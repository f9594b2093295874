"""An open plan divided among the kinds of room that its furniture makes, so that each is named and searched alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from skimage.segmentation import watershed

from navmcp_edge.core.geometry import Ints, Mask, Point
from navmcp_edge.mapping.layout import Layout, components

OPEN_PLAN_M2 = 32.0
_SEED_M = 0.5
_BORDER_M = 0.4


def split_zones(layout: Layout, labels: Ints, seeds: Sequence[tuple[Point, str]]) -> tuple[Ints, Mask]:
    """Each cell of a large room goes to the kind of its nearest seed. Also gives the cells along the borders."""
    zones, borders = labels.astype(np.int32), np.zeros_like(layout.free)
    if len({kind for _, kind in seeds}) < 2:
        return zones, borders
    kinds = sorted({kind for _, kind in seeds})
    markers = np.zeros_like(zones)
    for point, kind in seeds:
        markers[layout.grid.cells(point)] = kinds.index(kind) + 1
    markers = layout.spread_labels(markers, ~layout.solid, _SEED_M).astype(np.int32)
    for room in np.flatnonzero(np.bincount(labels.ravel())[1:] * layout.cell_m**2 >= OPEN_PLAN_M2) + 1:
        inside = labels == room
        present = np.unique(markers[inside & (markers > 0)])
        if len(present) < 2:
            continue
        nearest = watershed(np.zeros(zones.shape, np.uint8), markers * inside, mask=inside)
        for kind_index in present:
            own = nearest == kind_index
            borders |= own & layout.grow((nearest > 0) & ~own, _BORDER_M)
            zones[own] = components(own)[0][own] + zones.max()
    return np.unique(zones, return_inverse=True)[1].reshape(zones.shape), borders
