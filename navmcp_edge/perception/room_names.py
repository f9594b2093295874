"""Rooms named from the furniture inside their walls."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

from navmcp_edge.core.geometry import Point
from navmcp_edge.core.household import FURNISHINGS, HALLWAY, ROOM_KINDS
from navmcp_edge.core.records import Instance
from navmcp_edge.core.targets import beside

Votes = dict[str, float]
"""How strongly a room's contents speak for each kind of room."""

_NAMES_FROM, _CORNER_FROM = 0.5, 0.7
_RUNNER_UP_SHARE = 0.7
_OPEN_PLAN_M2 = 32.0
_SURE_VOTE = 0.9
_ZONE_M = 2.5
"""In an open plan, furniture names the floor about this far around it."""
_SHARPNESS = 3.0
_DOUBTFUL_SCORE, _SURE_SCORE = 0.15, 0.42
"""Mistaken labels mostly score near the first, and right ones reach the second from some side."""
_FAIR_SCORE = 0.21
_FALLBACK = "living room"
"""What the summarizer calls a room when nothing in the picture tells, so its saying so means nothing."""
_FAMILIAR = (_FALLBACK, "kitchen", "bathroom", "bedroom", "office", "laundry room")
"""It knows these rooms well enough to doubt the detector's name for their main piece of furniture."""
_MAIN_PIECE = 0.7
_GUESSING, _SETTING_VOTE = 0.25, 1.3
"""A likelihood above the first is a vote, at this rate: one clear picture names a room, or two fair ones."""
_MOST_READ = 4
_OTHER_PIECE_M = 0.8


def count_votes(instances: Iterable[Instance], around: Point | None = None) -> Votes:
    """Each kind of furniture votes once, as strongly as it is believed in; less if it is far from `around`.

    The summarizer votes too, for each piece that it was shown, whatever the detector took the piece for.
    """
    contents = list(instances)
    belief: dict[str, float] = {}
    votes = dict.fromkeys(ROOM_KINDS, 0.0)
    for instance in contents:
        nearness = math.exp(-math.dist(around, instance.position[:2]) / _ZONE_M) if around else 1.0
        strength = 1.0 if _has_chairs(instance, contents) else _belief(instance)
        belief[instance.label] = max(belief.get(instance.label, 0.0), strength * nearness)
        for kind, likelihood in instance.setting.items():
            votes[kind] += max(likelihood - _GUESSING, 0) * _SETTING_VOTE * nearness * (kind != _FALLBACK)
    for label, strength in belief.items():
        for kind, weight in FURNISHINGS[label].rooms.items() if label in FURNISHINGS else ():
            votes[kind] += weight * strength
    return votes


def keystone(contents: Iterable[Instance], kind: str | None = None) -> Instance | None:
    """The piece of furniture that does most to make a room of this kind, or of any kind."""
    tallies = [(count_votes([instance]), instance) for instance in contents]
    votes = [(tally.get(kind, 0.0) if kind else max(tally.values()), instance) for tally, instance in tallies]
    vote, instance = max(votes, key=lambda pair: pair[0], default=(0.0, None))
    return instance if vote else None


def is_told_by_sight(kind: str) -> bool:
    return kind in _FAMILIAR and kind != _FALLBACK


def tells_of_its_room(label: str) -> bool:
    """A plant or a bicycle can stand anywhere. A cabinet may be a stove that the detector did not know."""
    return label == "cabinet" or bool(label in FURNISHINGS and FURNISHINGS[label].rooms)


def piece_to_read(contents: Sequence[Instance], spared: Collection[str] = ()) -> Instance | None:
    """What to show the summarizer next, while a room's name is in doubt. Nothing labelled as in `spared`."""
    first, second = sorted(count_votes(contents).values(), reverse=True)[:2]
    read = [instance for instance in contents if instance.setting]
    if (first >= _SURE_VOTE and second < _RUNNER_UP_SHARE * first) or len(read) >= _MOST_READ:
        return None
    unread = [
        instance
        for instance in contents
        if instance.sightings
        and _is_fair(instance)
        and tells_of_its_room(instance.label)
        and instance.label not in spared
        and all(math.dist(instance.position, other.position) > _OTHER_PIECE_M for other in read)
    ]
    return max(unread, key=lambda instance: instance.score / (1 + instance.best.cut_off), default=None)


def _has_chairs(table: Instance, contents: Sequence[Instance]) -> bool:
    """From below a table scores poorly, but a chair drawn up to it leaves little doubt."""
    chairs = (other for other in contents if other.label == "chair" and _is_fair(other))
    return table.label == "dining table" and _is_fair(table) and any(beside(table, chair) for chair in chairs)


def _is_fair(instance: Instance) -> bool:
    return instance.status != "rejected" and instance.score >= _FAIR_SCORE


def _belief(instance: Instance) -> float:
    if instance.status == "rejected":
        return 0.0
    sureness: float = min(max((instance.score - _DOUBTFUL_SCORE) / (_SURE_SCORE - _DOUBTFUL_SCORE), 0.2), 1.0) ** 1.5
    for kind, weight in FURNISHINGS[instance.label].rooms.items() if instance.setting else ():
        if weight >= _MAIN_PIECE and kind in _FAMILIAR:
            sureness *= instance.setting[kind] / max(instance.setting.values())
    # What is remembered counts in full, since furniture seldom moves between questions.
    return sureness * (0.5 if instance.status == "candidate" else 1.0)


def room_names(votes: Votes, area_m2: float, *, corridor: bool = False) -> tuple[str, ...]:
    """The names that fit, best first. Several fit a room with mixed furniture, or an open plan."""
    top = max(votes.values())
    if corridor and top < _SURE_VOTE:
        return (HALLWAY,)
    least = max(_NAMES_FROM, _RUNNER_UP_SHARE * top)
    if area_m2 >= _OPEN_PLAN_M2:
        least = min(least, _SURE_VOTE)
    return tuple(sorted((kind for kind in votes if votes[kind] >= least), key=lambda kind: -votes[kind]))


def zone_names(point: Point, names: tuple[str, ...], contents: Sequence[Instance], area_m2: float) -> tuple[str, ...]:
    """The names that fit one spot in a room. A corner of an open plan may have one that the whole does not earn."""
    if names in ((), (HALLWAY,)) or area_m2 < _OPEN_PLAN_M2:
        return names
    corners = (kind for kind, vote in count_votes(contents).items() if vote >= _CORNER_FROM and kind not in names)
    votes = count_votes(contents, around=point)
    ranked = sorted((*names, *corners), key=lambda kind: -votes[kind])
    return tuple(kind for kind in ranked if votes[kind] >= _RUNNER_UP_SHARE * votes[ranked[0]])


def odds(votes: Votes, kinds: Iterable[str]) -> float:
    """How likely a room is to be one of `kinds`, as a multiple of that for a room of which nothing is known."""
    weights = {kind: math.exp(_SHARPNESS * vote) for kind, vote in votes.items()}
    mean = sum(weights.values()) / len(weights)
    return max((weights.get(kind, 1.0) / mean for kind in kinds), default=1.0)
