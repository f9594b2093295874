"""Turns the map in use into a site."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.grid import Grid
from navmcp_edge.core.map_shift import FIXED
from navmcp_edge.core.marks import KeepOutLine
from navmcp_edge.mapping.slam.appearance import colours_of
from navmcp_edge.mapping.slam.mapper import Mapper
from navmcp_edge.mapping.slam.nodes import Node, newest_of
from navmcp_edge.perception.semantic_map import SemanticMap
from navmcp_edge.perception.sketch import sketch
from navmcp_edge.runtime.sites.site import Contents, Site

_AROUND_M = np.array([(0, 0), (0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1)])


def capture(
    semantic_map: SemanticMap, mapper: Mapper, colours: Floats, lines: Iterable[KeepOutLine], mission: str | None
) -> Site:
    """`colours` are those of the mapper's fixed nodes. Call it on the mapper's thread."""
    occupancy, views, grid = (
        semantic_map.occupancy.whole(),
        semantic_map.room_views.views,
        semantic_map.occupancy.snapshot(),
    )
    contents = Contents(
        epoch=semantic_map.epoch,
        saved_at=time.time(),
        mission=mission,
        corner=occupancy.corner,
        objects=semantic_map.objects.memories(),
        signs=[replace(seen, walked_m=FIXED) for seen in semantic_map.signs.memories()],
        room_views=[(view.focus, view.viewpoint, view.sureness) for view in views],
        places=[replace(place, walked_m=FIXED) for place in semantic_map.named],
        lines=[replace(line, walked_m=FIXED) for line in lines],
        sketch=sketch(semantic_map, mapper.nodes[-1].pose, ()),
    )
    nodes = [_still_there(node, grid) for node in newest_of([*mapper.fixed, *mapper.nodes])]
    return Site(
        contents, nodes, colours_of(mapper.nodes, colours), occupancy, np.array([view.embedding for view in views])
    )


def _still_there(node: Node, grid: Grid) -> Node:
    """Without the points that lie on open floor: people, and furniture that has been moved."""
    gone = grid.free[grid.cells(node.pose.to_parent(node.points)[:, None] + _AROUND_M)].all(axis=1)
    return Node(node.pose, node.points[~gone])
