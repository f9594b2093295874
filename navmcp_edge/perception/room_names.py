"""Rooms named from the furniture inside their walls, and from the classifier's votes on views of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import geometric_mean

from navmcp_edge.core.geometry import Point
from navmcp_edge.core.household import HALLWAY, PRIORS, ROOM_KINDS
from navmcp_edge.core.records import Instance, Place
from navmcp_edge.mapping.zones import OPEN_PLAN_M2
from navmcp_edge.perception.room_views import RoomView

Votes = dict[str, float]
"""How strongly what is in a room speaks for each kind of room."""

_NAMES_FROM = 0.5
_RUNNER_UP_SHARE = 0.7
_SURE_VOTE = 0.9
_MOST_VIEW_VOTE = 0.65
"""Views alone can name a room, but do not outvote a bed or a stove."""
_AMPLE_VIEWS = 2
_LEAST_SURENESS = 0.002
"""So that no one view has a veto."""
_MAIN_PIECE = 0.7
_ZONE_M = 4.0
"""In an open plan, a name holds this far from what gave it."""
_SHARPNESS = 3.0
_UNCHECKED, _GLIMPSED = 0.3, 0.6
"""How far a piece is believed that the classifier has not agreed to, or has only from afar."""


def count_votes(instances: Iterable[Instance], views: Sequence[RoomView] = (), sought: Iterable[str] = ()) -> Votes:
    """The votes for each kind of room, and for the names `sought`. Each kind of furniture votes once."""
    votes = dict.fromkeys((*ROOM_KINDS, *sought), 0.0)
    belief: dict[str, float] = {}
    for instance in instances:
        belief[instance.label] = max(belief.get(instance.label, 0.0), _belief(instance))
    pooled = _pooled(views)
    for kind in votes:
        votes[kind] = sum(_rooms_of(label).get(kind, 0.0) * strength for label, strength in belief.items())
        votes[kind] += min(_NAMES_FROM * pooled.get(kind, 0.0), _MOST_VIEW_VOTE)
    return votes


def _pooled(views: Sequence[RoomView]) -> Votes:
    """The views' votes combined by their geometric mean, which favours a name that every view allows."""
    if not views:
        return {}
    means = {
        kind: geometric_mean(max(view.sureness.get(kind, 0.0), _LEAST_SURENESS) for view in views)
        for kind in views[0].sureness
    }
    scale = min(len(views) / _AMPLE_VIEWS, 1) * sum(views[0].sureness.values()) / sum(means.values())
    return {kind: mean * scale for kind, mean in means.items()}


def tells_of_its_room(label: str) -> bool:
    """Whether this furniture could name a room nearly alone, in which case the classifier must check it."""
    return max(_rooms_of(label).values(), default=0.0) >= 0.8 * _NAMES_FROM


def keystone(contents: Iterable[Instance]) -> Instance | None:
    """The piece of furniture that would do most to name a room."""
    votes = [(max(_rooms_of(i.label).values(), default=0.0) * _belief(i), i) for i in contents]
    vote, instance = max(votes, key=lambda pair: pair[0], default=(0.0, None))
    return instance if vote else None


def zone_seeds(instances: Iterable[Instance]) -> list[tuple[Point, str]]:
    """The main pieces of furniture, each with the kind of room that it makes round itself."""
    return [(piece.position[:2], kind) for piece in _main_pieces(instances) for kind in _kinds_made_by(piece)]


def _main_pieces(instances: Iterable[Instance]) -> list[Instance]:
    return [instance for instance in instances if _kinds_made_by(instance) and _belief(instance) == 1]


def _kinds_made_by(instance: Instance) -> list[str]:
    return [kind for kind, weight in _rooms_of(instance.label).items() if weight >= _MAIN_PIECE]


def room_names(votes: Votes, *, corridor: bool = False) -> tuple[str, ...]:
    """The names that fit, best first. Several fit a room with mixed furniture."""
    top = max(votes.values())
    if corridor and top < _SURE_VOTE:
        return (HALLWAY,)
    least = max(_NAMES_FROM, _RUNNER_UP_SHARE * top)
    # A name that no furniture tells does not compete with those that it does: a basement may hold a bedroom.
    fitting = (kind for kind, vote in votes.items() if vote >= (least if kind in ROOM_KINDS else _NAMES_FROM))
    return tuple(sorted(fitting, key=lambda kind: -votes[kind]))


def is_runner_up(name: str | None, place: Place) -> bool:
    """Whether a room too small to be two kinds at once seems more like another kind."""
    kinds = [kind for kind in place.names if kind in ROOM_KINDS]
    return name in kinds[1:] and place.area_m2 < OPEN_PLAN_M2


def names_at(
    point: Point, names: tuple[str, ...], contents: Sequence[Instance], views: Sequence[RoomView], area_m2: float
) -> tuple[str, ...]:
    """Those of a room's names that hold at one spot. The far end of an open plan may have none.

    In a room of several kinds, they are the kinds that the nearest main piece of furniture belongs in.
    """
    if sum(name in ROOM_KINDS for name in names) > 1 and (pieces := _main_pieces(contents)):
        nearest = min(pieces, key=lambda piece: math.dist(point, piece.position[:2]))
        names = tuple(name for name in names if name not in ROOM_KINDS or name in _rooms_of(nearest.label))
    if names in ((), (HALLWAY,)) or area_m2 < OPEN_PLAN_M2:
        return names
    near = [instance for instance in contents if math.dist(point, instance.position[:2]) < _ZONE_M]
    votes = count_votes(near, [view for view in views if math.dist(point, view.focus) < _ZONE_M], names)
    least = _RUNNER_UP_SHARE * max(_NAMES_FROM, *votes.values())
    return tuple(name for name in names if name not in ROOM_KINDS or votes[name] >= least)


def odds(votes: Votes, kinds: Iterable[str]) -> float:
    """How likely a room is to be one of `kinds`, as a multiple of that for a room of which nothing is known."""
    weights = {kind: math.exp(_SHARPNESS * vote) for kind, vote in votes.items()}
    mean = sum(weights.values()) / len(weights)
    return max((weights.get(kind, 1.0) / mean for kind in kinds), default=1.0)


def _rooms_of(label: str) -> dict[str, float]:
    return PRIORS[label].rooms if label in PRIORS else {}


def _belief(instance: Instance) -> float:
    """How much an object's vote counts, from 0 to 1. A remembered one counts in full, as furniture seldom moves."""
    opinions = [sighting.opinion for sighting in instance.sightings]
    if instance.status == "candidate":
        return _GLIMPSED if opinions.count("agrees") > opinions.count("disagrees") else _UNCHECKED
    if instance.status == "confirmed" and tells_of_its_room(instance.label) and not instance.recognised:
        return _UNCHECKED
    return float(instance.status != "rejected")
