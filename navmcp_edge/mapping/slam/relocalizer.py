"""Finds the robot on a saved map, from geometry and appearance. A wrong fix is worse than none."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from navmcp_edge.core.geometry import Floats, Point, Pose
from navmcp_edge.mapping.slam.appearance import Appearance, Likeness, colours_of
from navmcp_edge.mapping.slam.correlation import CELL_M, LikelihoodField, SearchWindow, are_rivals
from navmcp_edge.mapping.slam.nodes import Node, cloud_of
from navmcp_edge.mapping.slam.scan_matcher import Match, Submap

HINT_M = 1.0
"""How near to the robot an operator must point."""
_QUERY_NODES = 30
_CANDIDATES = 12
_LEAST_POINTS = 60
_LEAST_FIT, _MOST_GONE = 0.5, 0.11
_LEAST_LIKENESS = Likeness(correlation=0.72, agreement=0.5)
_LEAD = 0.3
"""Of the best candidate's score over any other's. docs/sites.md says how these limits were set."""
_LEAST_INFORMATION = 400.0
"""In the weakest direction: a deviation of 5 cm. A bare corridor gives none along its length."""


@dataclass(frozen=True, eq=False)
class Candidate:
    match: Match
    fit: float
    """About the share of the points that lie on the map's surfaces, less those in its empty space."""
    gone: float
    """The map's points that are in space now seen to be empty, as a share of those seen."""
    likeness: Likeness

    @property
    def looks_alike(self) -> bool:
        return all(own >= least for own, least in zip(self.likeness, _LEAST_LIKENESS, strict=True))

    @property
    def geometry(self) -> float:
        return self.fit - 2 * self.gone


class Relocalizer:
    def __init__(self, nodes: Sequence[Node], colours: Floats) -> None:
        self._field, self._submap = LikelihoodField(nodes), Submap(cloud_of(nodes))
        self._appearance = Appearance(colours)
        self._points = cloud_of(nodes, CELL_M)

    def find(self, nodes: Sequence[Node]) -> Match | None:
        """Where the last of these nodes is, if there is no doubt."""
        found = self.candidates(nodes, self._field.everywhere)
        best = _clear_leader(found, lambda one: one.geometry + sum(one.likeness), _LEAD)
        return best.match if best and best.looks_alike and best.gone <= _MOST_GONE else None

    def find_near(self, nodes: Sequence[Node], point: Point) -> Match | None:
        """As `find`, near a point that an operator gave. Colours need not match, so it works in any light."""
        found = self.candidates(nodes, SearchWindow(Pose(*point), HINT_M, math.pi))
        best = _clear_leader(found, lambda one: one.geometry + _LEAD * one.looks_alike, _LEAD / 2)
        return best.match if best else None

    def candidates(self, nodes: Sequence[Node], window: SearchWindow) -> list[Candidate]:
        here, nodes = nodes[-1].pose, nodes[-_QUERY_NODES:]
        points, colours = here.to_local(cloud_of(nodes, CELL_M)), here.to_local(colours_of(nodes))
        if len(points) < _LEAST_POINTS:
            return []
        seen, found = LikelihoodField(nodes), []
        for _, guess in self._field.search(points, window, _CANDIDATES):
            match = self._submap.match(points, guess)
            fit = float(self._field.at(match.pose.to_parent(points)).mean())
            gone = np.count_nonzero(seen.at(here.compose(match.pose.inverse()).to_parent(self._points)) < 0)
            likeness = self._appearance.compare(match.pose.to_parent(colours))
            found.append(Candidate(match, fit, int(gone) / len(points), likeness))
        return found


def _clear_leader(found: Sequence[Candidate], score: Callable[[Candidate], float], lead: float) -> Candidate | None:
    if (best := max(found, key=score, default=None)) is None or best.fit < _LEAST_FIT:
        return None
    rivals = [one for one in found if are_rivals(one.match.pose, best.match.pose)]
    held = np.linalg.eigvalsh(best.match.information[:2, :2])[0] > _LEAST_INFORMATION
    return best if held and all(score(best) - score(one) > lead for one in rivals) else None
