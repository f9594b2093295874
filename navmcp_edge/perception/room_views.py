"""Whole views that the classifier has been shown, for its vote on the rooms that they look into."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from navmcp_edge.core.geometry import Floats, Point
from navmcp_edge.core.map_shift import FIXED, MapShift
from navmcp_edge.core.ports import Classifier
from navmcp_edge.core.records import THIS_ROOM
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.vocabulary import ROOMS
from navmcp_edge.perception.confirmation import room_votes
from navmcp_edge.perception.sightings import MAX_RANGE_M, Cloud
from navmcp_edge.perception.text.place_names import known_by_sign

_LEAST_DEPTH_M = 1.8
"""A view of a wall from nearer than this says nothing of the room."""
_APART_M = 2.0
_ABOVE_FLOOR_M = 0.15
_MAX_VIEWS = 400


@dataclass(frozen=True, eq=False)
class RoomView:
    focus: Point
    """The middle of what it shows."""
    viewpoint: Point
    embedding: Floats
    sureness: dict[str, float]
    """For each kind of room, as a multiple of the likelihood from which the classifier's vote is mostly right."""
    walked_m: float = FIXED


class RoomViews:
    """Call `see` from one thread; `views` and `sought` may be read from any."""

    def __init__(self) -> None:
        self.views: tuple[RoomView, ...] = ()
        self.sought: tuple[str, ...] = ()
        """The kinds of room that this mission has named."""
        self._scored: tuple[str, ...] = ()

    def seek(self, names: Iterable[str]) -> None:
        self.sought = tuple(dict.fromkeys([*self.sought, *names]))

    def move(self, shift: MapShift) -> None:
        motions = ((view, shift.at(view.walked_m)) for view in self.views)
        self.views = tuple(
            replace(view, focus=by.place(view.focus), viewpoint=by.place(view.viewpoint)) for view, by in motions
        )

    def recall(self, views: Iterable[RoomView]) -> None:
        """Add a saved site's views, except those of spots that have been seen again since."""
        older = [old for old in views if all(math.dist(old.focus, view.focus) > _APART_M / 2 for view in self.views)]
        self.views, self._scored = (*older, *self.views), ()

    def see(self, classifier: Classifier, picture: Image, cloud: Cloud, walked_m: float = 0.0) -> None:
        """Keep a view of somewhere new, and score the earlier ones against any new names."""
        # No picture tells one numbered or signed room from the next.
        told = (name for name in self.sought if name != THIS_ROOM and not known_by_sign(name))
        names = tuple(dict.fromkeys([*ROOMS, *told]))
        views, focus = list(self.views), _focus(cloud)
        if focus and all(math.dist(focus, view.focus) > _APART_M for view in views):
            views.append(RoomView(focus, cloud.pose.xy, classifier.encode(picture), {}, walked_m))
        for index, view in enumerate(views):
            if names != self._scored or not view.sureness:
                votes, sure = room_votes(classifier, view.embedding, names), classifier.thresholds["room"]
                sureness = {name: likelihood / sure for name, likelihood in votes.items() if not known_by_sign(name)}
                views[index] = replace(view, sureness=sureness)
        self.views, self._scored = tuple(views[-_MAX_VIEWS:]), names


def _focus(cloud: Cloud) -> Point | None:
    standing = cloud.points[:, 2] > _ABOVE_FLOOR_M
    if not standing.any() or (depth_m := float(np.median(cloud.depth_m[standing]))) < _LEAST_DEPTH_M:
        return None
    # A little short of the far wall, so that it is inside the room.
    x, y = (cloud.to_map @ (0, 0, 0.85 * min(depth_m, MAX_RANGE_M), 1))[:2].tolist()
    return x, y
