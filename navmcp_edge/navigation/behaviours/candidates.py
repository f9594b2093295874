"""Where to look next: frontiers and unexamined views, ranked by how likely each is to lead to the sub-goal."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from navmcp_edge.core.geometry import Point, Pose, wrap
from navmcp_edge.core.household import HALLWAY, PRIORS, ROOM_KINDS
from navmcp_edge.core.targets import ObjectTarget
from navmcp_edge.navigation.behaviours.context import BehaviourContext
from navmcp_edge.navigation.planning.travel import travel_s
from navmcp_edge.navigation.planning.viewpoints import Viewpoint, next_view, next_view_up
from navmcp_edge.perception.room_names import odds
from navmcp_edge.perception.semantic_map import MapSnapshot

_LOOK_S = 5.0
"""Added to every journey's time, so that a trifle nearby does not outrank a good candidate further off."""
_MOST_ODDS = 3.0
_HALLWAY, _HALLWAY_FOR_A_ROOM = 0.4, 0.1
"""A hallway's promise in a search for a thing anywhere, and in one for a room or a thing in it."""
_LEAST_PROMISE = 0.15
"""Of a room where such a thing is never usual."""
_USUAL_WEIGHT = 0.15
_THROUGH_ROOM = 0.3
"""Any room's unexplored edge may lead on to another room."""
_THROUGH_CORRIDOR = 0.9
_FULL_GAIN_M2 = 3.0
_LIKELY = 1.0
"""In a room with less promise than this, looking up and going round furniture wait until nothing else is left."""
_SAME_EDGE_M = 0.8


@dataclass(frozen=True)
class SearchGoal:
    """What a search is for: an object, a kind of room, or given rooms."""

    wanted: ObjectTarget | None = None
    rooms: tuple[str, ...] = ()
    only: frozenset[int | None] | None = None
    """None among them stands for floor that is in no room yet."""
    preferred: tuple[str, ...] = ()

    def promise(self, snapshot: MapSnapshot, room_id: int | None) -> float:
        """How much a room is worth searching, as a multiple of one of which nothing is known."""
        if self.only is not None:
            return float(room_id in self.only)
        room = snapshot.plan.room(room_id) if room_id is not None else None
        if room is None:
            return 1.0
        votes, names = snapshot.votes[room.id], snapshot.places[room.id].names
        if not set(names).isdisjoint(self.rooms + self.preferred):
            return _MOST_ODDS
        if HALLWAY in names:
            return _HALLWAY_FOR_A_ROOM if self.rooms else _HALLWAY
        if kinds := [kind for kind in self.rooms if kind in votes]:
            return min(odds(votes, kinds), _MOST_ODDS)
        if kinds := [*self.preferred, *self.usual_rooms()]:
            return _LEAST_PROMISE + (1 - _LEAST_PROMISE) * min(odds(votes, kinds), _MOST_ODDS)
        return 1.0

    def lacks_its_room(self, snapshot: MapSnapshot) -> bool:
        """Whether it is for a kind of room that furniture tells, and no room has that name yet."""
        return not set(self.rooms).isdisjoint(ROOM_KINDS) and not snapshot.rooms_named(self.rooms)

    def usual_rooms(self) -> Iterator[str]:
        for wanted in (self.wanted, self.wanted and self.wanted.near):
            if wanted and wanted.name in PRIORS:
                yield from (kind for kind, weight in PRIORS[wanted.name].rooms.items() if weight >= _USUAL_WEIGHT)


@dataclass(frozen=True)
class CandidateView:
    view: Pose
    room: int | None
    promise: float
    score: float
    edge: Point | None = None
    """The frontier that it looks at, if it is for one."""
    tilt_rad: float = 0.0


def best_candidate(context: BehaviourContext, goal: SearchGoal) -> CandidateView | None:
    return _best_candidate(context, goal, _LIKELY) or _best_candidate(context, goal, 0.0)


def _best_candidate(context: BehaviourContext, goal: SearchGoal, thorough_from: float) -> CandidateView | None:
    snapshot, best = context.snapshot, max(edges(context, goal), key=lambda candidate: candidate.score, default=None)
    # Finding a room's best view is slow, so rooms that could not beat the best so far are passed over.
    bounds = []
    for room in snapshot.plan.rooms:
        promise = goal.promise(snapshot, room.id)
        if promise > 0 and not _avoided(context, room.id):
            nearest_m = max(0.0, snapshot.pose.distance_to(room.centre) - math.sqrt(room.area_m2))
            bounds.append((_score(promise, nearest_m / context.profile.max_speed_mps), room.id, promise))
    for bound, room_id, promise in sorted(bounds, reverse=True):
        if best and bound <= best.score:
            break
        thorough = promise > thorough_from or goal.only is not None
        for view in _views(context, room_id, thorough=thorough):
            time_s = travel_s(context.profile, snapshot.pose, view.pose, view.walk_m)
            score = _score(promise, time_s) * math.sqrt(min(1.0, view.gain_m2 / _FULL_GAIN_M2))
            if best is None or score > best.score:
                best = CandidateView(view.pose, room_id, promise, score, tilt_rad=view.tilt_rad)
    return best


def _views(context: BehaviourContext, room: int, *, thorough: bool) -> Iterator[Viewpoint]:
    """Views of a room's unexamined floor. If `thorough`, also views higher up and of the far sides of furniture."""
    plan, tried = context.snapshot.plan, context.tried
    views = [
        next_view(plan, room, tried.views, thorough=thorough),
        next_view_up(plan, room, tried.views_up) if thorough and context.now.can_tilt else None,
    ]
    yield from filter(None, views)
    for shape in context.snapshot.shapes if thorough else ():
        if shape.room == room and not _tried(shape.view, tried.views):
            yield Viewpoint(shape.view, _FULL_GAIN_M2, shape.walk_m)


def edges(context: BehaviourContext, goal: SearchGoal) -> Iterator[CandidateView]:
    """The frontiers still worth a look, nearest first."""
    snapshot = context.snapshot
    for edge in snapshot.plan.frontiers:
        promise = goal.promise(snapshot, edge.room)
        if promise <= 0 or _avoided(context, edge.room) or _tried(edge.view, context.tried.views):
            continue
        room = snapshot.plan.room(edge.room) if edge.room is not None else None
        onward = max(promise, _THROUGH_CORRIDOR if room and room.corridor else _THROUGH_ROOM)
        time_s = travel_s(context.profile, snapshot.pose, edge.view, edge.walk_m)
        if math.isfinite(time_s):
            yield CandidateView(
                edge.view, edge.room, promise, _score(onward, time_s) * min(1.0, 0.5 + edge.width_m / 2), edge.point
            )


def seen_past(snapshot: MapSnapshot, edge: Point) -> bool:
    """Whether a frontier has gone from the map, so that the walk to it can be called off."""
    return all(math.dist(edge, frontier.point) > _SAME_EDGE_M for frontier in snapshot.plan.frontiers)


def _score(promise: float, time_s: float) -> float:
    # Squared, so that an unlikely room waits until the likely ones are done, however near it is.
    return promise**2 / (time_s + _LOOK_S)


def _avoided(context: BehaviourContext, room: int | None) -> bool:
    return room in context.snapshot.rooms_named(context.intent.avoid_rooms)


def _tried(view: Pose, earlier: list[Pose]) -> bool:
    return any(view.distance_to(pose.xy) < 0.4 and abs(wrap(view.yaw - pose.yaw)) < 0.5 for pose in earlier)
