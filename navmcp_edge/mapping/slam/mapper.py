"""Places each new node on the map, and closes loops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from navmcp_edge.core.geometry import Floats, Point, Pose, wrap
from navmcp_edge.core.map_shift import FIXED
from navmcp_edge.mapping.slam.correlation import LikelihoodField, SearchWindow, are_rivals
from navmcp_edge.mapping.slam.nodes import Node, cloud_of
from navmcp_edge.mapping.slam.odometry_noise import OdometryNoise
from navmcp_edge.mapping.slam.pose_graph import ORIGIN, PoseGraph
from navmcp_edge.mapping.slam.scan_matcher import LEAST_POINTS, Match, Submap

SUBMAP_NODES = 20
"""Enough for a whole turn on the spot."""
_CERTAIN = np.eye(3) * 1e8
_QUERY_NODES = 4
"""A loop is closed with this many of the latest together, since one camera's view says little."""
_CLOSE_EVERY = 2
_NEAR_M = 3.0
"""Nodes further apart than this share too little."""
_MOST_FIXED = 40
_BASIN_M, _BASIN_RAD = 0.15, 0.05
"""From within this, ICP needs no search before it."""
_WIDEST_M = 8.0
_LOOP_FIT = 0.55
_RIVAL_SHARE = 0.85
"""A closure is ambiguous if another pose scores this share of the best."""
_LARGE_M, _LARGE_RAD = 0.25, 0.08
"""A closure that would move the robot further than this waits for a second that agrees."""


@dataclass(frozen=True, eq=False)
class Closure:
    start: int
    end: int
    match: Match
    shift: Pose
    """How it would move the map under the robot."""


class Mapper:
    """Use it from one thread. Node `i` of `nodes` is pose `i + 1` of the graph."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.fixed: list[Node] = []
        """A saved site's, and old ones of this run. They no longer move."""
        self._graph, self._noise = PoseGraph(), OdometryNoise()
        self._unconfirmed: Closure | None = None

    @property
    def frame(self) -> Pose:
        """Where odometry's origin is on the map."""
        return self.nodes[-1].pose.compose(self.nodes[-1].odometry.inverse()) if self.nodes else Pose()

    def add(self, node: Node) -> None:
        information = self._track(node) if self.nodes else _CERTAIN
        self.nodes.append(node)
        self._graph.add(node.pose, information)
        if len(self.nodes) % _CLOSE_EVERY == 0 and (closure := self._find_closure()):
            self.offer(closure)

    def offer(self, closure: Closure) -> None:
        """Apply a small loop closure at once, and a large one only when the next closure agrees with it."""
        here, earlier = self.nodes[-1].pose, self._unconfirmed
        there = closure.shift.compose(here)
        if _differ(here, there) and (earlier is None or _differ(earlier.shift.compose(here), there)):
            self._unconfirmed = closure
            return
        self._unconfirmed = None
        self._graph.close(closure.start, closure.end, closure.match.pose, closure.match.information)
        self._follow_graph()

    def join(self, fixed: Sequence[Node], node: Node, match: Match) -> None:
        """Go on in the frame of a saved map, on which this node is at `match`."""
        self._graph.place(self.nodes.index(node) + 1, match.pose, match.information + np.eye(3) / _BASIN_M**2)
        self.fixed, self._unconfirmed = list(fixed), None
        self._follow_graph()

    def restart(self, fixed: Sequence[Node]) -> None:
        """Begin a new graph at the latest node, among nodes that no longer move."""
        self.fixed, self.nodes, self._graph, self._unconfirmed = list(fixed), self.nodes[-1:], PoseGraph(), None
        self._graph.add(self.nodes[0].pose, _CERTAIN)

    def uncertainty_m(self, anchor_m: float) -> float:
        """One deviation of the robot's position, relative to the map as it was drawn at that odometer reading."""
        if not self.nodes:
            return 0.0
        index = int(np.searchsorted([node.walked_m for node in self.nodes], anchor_m, "right"))
        return self._graph.uncertainty(index, len(self.nodes))[0]

    def anchor_for(self, point: Point) -> float:
        """The odometer reading of the earliest node that was about as near to a point as any."""
        apart_m = np.array([node.pose.distance_to(point) for node in (*self.fixed, *self.nodes)] or [0.0])
        first = int((apart_m <= apart_m.min() + 1).argmax()) - len(self.fixed)
        return FIXED if first < 0 else self.nodes[first].walked_m if self.nodes else 0.0

    def _track(self, node: Node) -> Floats:
        last, recent = self.nodes[-1], self.nodes[-SUBMAP_NODES:]
        step = last.odometry.relative(node.odometry)
        node.pose = expected = guess = last.pose.compose(step)
        sigma_m, sigma_rad = self._noise.deviations(step)
        belief = np.diag([sigma_m**-2, sigma_m**-2, sigma_rad**-2])
        if min(len(node.points), len(cloud := cloud_of(recent))) < LEAST_POINTS:
            return belief
        submap = Submap(cloud)
        match = submap.match(node.points, guess, (expected, belief))
        if 3 * sigma_m > _BASIN_M * 2 or 3 * sigma_rad > _BASIN_RAD * 2:
            window = SearchWindow(expected, 3 * sigma_m, 3 * sigma_rad)
            for _, guess in LikelihoodField(recent).search(node.points, window, 1):
                if (other := submap.match(node.points, guess, (expected, belief))).fit > match.fit + 0.05:
                    match = other
        self._noise.learn(step, expected, match, belief)
        node.pose = match.pose
        return belief + match.information

    def _find_closure(self) -> Closure | None:
        here, end = self.nodes[-1].pose, len(self.nodes)
        older = [*self.fixed, *self.nodes[: -SUBMAP_NODES - _QUERY_NODES]]
        if not older:
            return None
        apart_m = np.hypot(*(np.array([node.pose.xy for node in older]) - here.xy).T)
        # The earliest pass through a place has drifted least.
        first = int((apart_m <= max(apart_m.min(), _NEAR_M / 2)).argmax()) - len(self.fixed)
        if first < 0:
            start, near = ORIGIN, np.argsort(apart_m[: len(self.fixed)])[:_MOST_FIXED]
            others = [self.fixed[index] for index in near]
        else:
            live = older[len(self.fixed) :]
            first += int(apart_m[len(self.fixed) + first :][:SUBMAP_NODES].argmin())
            start, others = first + 1, live[max(first - SUBMAP_NODES, 0) : first + SUBMAP_NODES]
        if apart_m.min() > _NEAR_M + _WIDEST_M / 2:
            return None
        sigma_m, sigma_rad = self._graph.uncertainty(start, end)
        if apart_m.min() > _NEAR_M + 2 * sigma_m:
            return None
        window = SearchWindow(here, min(4 * sigma_m, _WIDEST_M), 4 * sigma_rad)
        match = _match_within(window, here.to_local(cloud_of(self.nodes[-_QUERY_NODES:])), others)
        return Closure(start, end, match, match.pose.compose(here.inverse())) if match else None

    def _follow_graph(self) -> None:
        for node, pose in zip(self.nodes, self._graph.poses[1:].tolist(), strict=True):
            node.pose = Pose(*pose)


def _match_within(window: SearchWindow, points: Floats, nodes: Sequence[Node]) -> Match | None:
    if min(len(points), len(cloud := cloud_of(nodes))) < LEAST_POINTS:
        return None
    submap = Submap(cloud)
    match = submap.match(points, window.centre)
    if window.reach_m <= 2 * _BASIN_M and match.fit >= _LOOP_FIT and not are_rivals(match.pose, window.centre):
        return match
    wider = SearchWindow(window.centre, window.reach_m + 3 * _BASIN_M, window.turn_rad + 2 * _BASIN_RAD)
    found = LikelihoodField(nodes).search(points, wider, 2)
    if not found or found[0][0] < _LOOP_FIT or any(score > _RIVAL_SHARE * found[0][0] for score, _ in found[1:]):
        return None
    match = submap.match(points, found[0][1])
    return match if match.fit >= _LOOP_FIT else None


def _differ(one: Pose, other: Pose) -> bool:
    return math.dist(one.xy, other.xy) > _LARGE_M or abs(wrap(one.yaw - other.yaw)) > _LARGE_RAD
