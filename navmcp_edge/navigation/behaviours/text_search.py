"""Searching for text: look closely at what may be it, else read the likeliest walls, else map more."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from navmcp_edge.core.geometry import Floats, Point, Pose
from navmcp_edge.core.intent import Done, Look
from navmcp_edge.mapping.floorplan import Frontier
from navmcp_edge.navigation.behaviours.candidates import SearchGoal, edges, seen_past
from navmcp_edge.navigation.behaviours.context import MAX_STUCK, Behaviour, BehaviourContext
from navmcp_edge.navigation.planning.reading_views import Band, Walls, best_sweep, line_up, tilt_for, unread, wall_spots
from navmcp_edge.navigation.planning.travel import travel_s
from navmcp_edge.perception.semantic_map import MapSnapshot
from navmcp_edge.perception.text.matching import walk_from_start_m
from navmcp_edge.perception.text.place_names import names_given
from navmcp_edge.perception.text.sign_map import door_count, room_behind
from navmcp_edge.perception.text.signs import Sign

THOROUGHFARE, SIDE_ROOM, WRONG_ROOM = 1.0, 0.15, 0.01
"""What a room's walls and unexplored edges are worth to a search for a place."""
_MAX_VIEWS, _MAX_CLARIFYING_VIEWS = 4, 1
_SAME_SIGN_M = 0.7
_HALL_M2 = 30.0
_FULL_GAIN, _LEAST_GAIN = 10.0, 6.0
"""In wall spots: about what one well-placed still shows, and what is worth a stop."""
_LIKELY = 0.5
_EDGE_GAIN, _EDGE_S = 2.5, 5.0
"""Low, so that walls are read as they are passed, and the robot need not come back for them."""
_NEARER_M = 1.0
"""Two walks that differ by less than this are equally short, as far as the map can tell."""


@dataclass(frozen=True)
class TextSearch:
    name: str
    band: Band
    fitting: Callable[[MapSnapshot], Sequence[Sign]]
    """The signs that are it, by what has been read of them so far."""
    enough: Callable[[Sign], bool]
    """Whether two views agree on all that matters of one."""
    wall_worth: Callable[[MapSnapshot, Walls], Floats]
    edge_worth: Callable[[MapSnapshot, Frontier], float]
    may_be: Callable[[MapSnapshot, Sign], bool]
    """Whether a sign that could not be made out is worth a closer look."""
    nearest: bool = False
    needless: Callable[[MapSnapshot], bool] = lambda _: False
    """Whether what the text would tell has become known in some other way."""


def search_for_text(context: BehaviourContext, search: TextSearch) -> Behaviour[Done]:
    """Ends as `found`, `exhausted` or `stuck`."""
    stuck = 0
    while stuck < MAX_STUCK:
        snapshot = context.refresh()
        fitting = search.fitting(snapshot)
        found = [sign for sign in fitting if search.enough(sign)]
        if (found or search.needless(snapshot)) and not search.nearest:
            return Done("found")
        horizon_m = min(map(walk_from_start_m, found), default=math.inf) - _NEARER_M
        leads = [(sign, _MAX_VIEWS) for sign in fitting if not search.enough(sign)]
        leads += [
            (s, _MAX_CLARIFYING_VIEWS + s.cut_off) for s in snapshot.signs if s.unclear and search.may_be(snapshot, s)
        ]
        if found:
            leads = [lead for lead in leads if walk_from_start_m(lead[0]) < horizon_m + _NEARER_M]
        if (yield from look_closer(context, leads)):
            continue
        if not context.tried.turned_round:
            yield from context.get_bearings()
            continue
        candidates = [*_sweep(context, search, horizon_m, scraps=False), *_edges(context, search, horizon_m)]
        if not candidates and not found:
            candidates = list(_sweep(context, search, horizon_m, scraps=True))
        if not candidates:
            return Done("found") if found else Done("exhausted", "nowhere that the robot can reach is left to read")
        _, view, up_rad, edge = max(candidates, key=lambda candidate: candidate[0])
        context.activity = f"{'exploring' if edge else 'reading the walls'} for {search.name}"
        ending = yield from context.walk(view, partial(seen_past, edge=edge) if edge else None)
        if ending != "called_off":
            (context.tried.views if edge else context.tried.sweeps).append(view)
            stuck = stuck + 1 if ending == "stuck" else 0
        if ending == "arrived":
            context.now = yield Look(up_rad=None if edge else up_rad)
    return Done("stuck", f"blocked on the way to {MAX_STUCK} places in a row")


def look_closer(context: BehaviourContext, leads: Sequence[tuple[Sign, int]]) -> Behaviour[bool]:
    """Read the nearest sign from a new side. `leads` pairs each with its limit of tries. False if none can be read."""
    snapshot, aims = context.snapshot, context.tried.aims
    for sign, most in sorted(leads, key=lambda lead: snapshot.pose.distance_to(lead[0].xy)):
        tried = [pose for point, pose in aims if math.dist(point, sign.xy) < _SAME_SIGN_M]
        read_from = [seen.viewpoint for line in sign.lines for seen in line.distinct_readings]
        if len(tried) < most and (view := line_up(snapshot.plan, context.profile, sign, [*tried, *read_from])):
            context.activity = "lining up to read"
            ending = yield from context.walk(view)
            aims.append((sign.xy, view))
            if ending == "arrived":
                context.now = yield Look(up_rad=tilt_for(context.profile, context.now.pose, sign))
            return True
    return False


def room_worth(snapshot: MapSnapshot) -> dict[int | None, float]:
    """How much each room's walls are worth reading.

    Corridors and halls are worth the most, since signs face them. A room whose own sign names it as another place is
    worth the least.
    """
    plan = snapshot.plan
    signed = {room_behind(plan, sign) for sign in snapshot.signs if names_given(sign.legible_text)}
    worth: dict[int | None, float] = {None: 2 * SIDE_ROOM}
    for room in plan.rooms:
        doors = door_count(plan, room.id)
        if room.id in signed and doors < 3:
            worth[room.id] = WRONG_ROOM
        elif room.corridor or doors >= 2 or room.area_m2 >= _HALL_M2:
            worth[room.id] = THOROUGHFARE
        else:
            worth[room.id] = SIDE_ROOM if room.entered else 2 * SIDE_ROOM
    return worth


_Candidate = tuple[float, Pose, float, Point | None]
"""Its gain for its time, where to stand, how far to tilt, and the frontier that it looks at, if it is for one."""


def _sweep(context: BehaviourContext, search: TextSearch, horizon_m: float, *, scraps: bool) -> Iterator[_Candidate]:
    """`scraps` are unlikely walls, and short stretches between those read. They wait until nothing else is left."""
    snapshot, least_gain = context.snapshot, 0.0 if scraps else _LEAST_GAIN
    walls = wall_spots(snapshot.plan)
    worth = search.wall_worth(snapshot, walls)
    walls = walls.weighted(worth if scraps else worth * (worth >= _LIKELY))
    if math.isfinite(horizon_m):
        walls = walls.weighted(walls.worth * (snapshot.from_start_m(walls.points + 0.5 * walls.normals) < horizon_m))
    walls = unread(snapshot.plan, context.profile, walls, search.band, snapshot.exposures)
    if sweep := best_sweep(snapshot.plan, context.profile, walls, search.band, context.tried.sweeps, least_gain):
        yield min(sweep.gain, _FULL_GAIN) / sweep.time_s, sweep.pose, sweep.up_rad, None


def _edges(context: BehaviourContext, search: TextSearch, horizon_m: float) -> Iterator[_Candidate]:
    snapshot, untried = context.snapshot, {candidate.edge for candidate in edges(context, SearchGoal())}
    for edge in (edge for edge in snapshot.plan.frontiers if edge.point in untried):
        worth = search.edge_worth(snapshot, edge)
        if math.isfinite(horizon_m):
            from_start_m = snapshot.from_start_m(np.array([edge.view.xy]))[0] + edge.view.distance_to(edge.point)
            worth *= from_start_m < horizon_m and worth > WRONG_ROOM
        if worth:
            time_s = _EDGE_S + travel_s(context.profile, snapshot.pose, edge.view, edge.walk_m)
            yield _EDGE_GAIN * worth * min(1.0, 0.3 + edge.width_m / 2) / time_s, edge.view, 0.0, edge.point
