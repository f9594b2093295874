"""The same home on another day."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Literal

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask, Point, Pose
from navmcp_edge.core.household import HALLWAY
from navmcp_edge.sim.furniture.paint import FABRICS
from navmcp_edge.sim.furniture.shapes import placed
from navmcp_edge.sim.furniture.strays import STRAYS
from navmcp_edge.sim.furniture.suites import Piece
from navmcp_edge.sim.homes import Home, Thing, thing_of

LEAST_M, _PORTABLE_M = 0.3, 1.3
_MOVED_M, _CARRIED_M = (0.4, 1.5), (1.2, 3.0)
_ON_THE_FLOOR_M = 0.05
_SLACK_M = 0.02
_TRIES = 200


def with_furniture_moved(home: Home, share: float, chance: Random) -> Home:
    """That share of the pieces on the floor are elsewhere in their rooms, with whatever stands on them."""
    count = round(share * sum(thing.low[2] < _ON_THE_FLOOR_M for thing in home.objects))
    standing = [index for index, thing in enumerate(home.objects) if thing.low[2] < _ON_THE_FLOOR_M]
    for index in chance.sample(standing, len(standing)):
        if count and (later := moved(home, home.objects[index], _MOVED_M, chance)):
            home, count = later, count - 1
    return home


@dataclass(frozen=True)
class TrueChange:
    kind: Literal["added", "removed", "moved"]
    label: str
    centres: tuple[Point, ...]
    """Where it was, and where it is."""
    reach_m: float


def some_days_later(home: Home, seed: int, count: int = 3) -> tuple[Home, list[TrueChange]]:
    """The same home with so many changes to things that stand free on its floor, and with another start."""
    chance, changes = Random(f"later {seed}"), list[TrueChange]()
    kinds, untouched = itertools.cycle(chance.sample(("added", "removed", "moved"), 3)), list(home.objects)
    for kind in itertools.islice(kinds, _TRIES):
        if len(changes) == count:
            break
        later: Home | None
        if kind == "added":
            later = _with_a_stray(home, chance)
            things = later.objects[-1:] if later else []
        else:
            thing = chance.choice([one for one in untouched if _is_portable(one, home)] or [None])
            if thing is None:
                continue
            later = moved(home, thing, _CARRIED_M, chance) if kind == "moved" else _without(home, thing)
            things = [thing, *([later.objects[home.objects.index(thing)]] if later and kind == "moved" else [])]
        if later and _stays_walkable(home, later):
            home, untouched = later, [one for one in untouched if one not in things]
            reach_m = math.dist(things[0].low[:2], things[0].high[:2]) / 2
            changes.append(TrueChange(kind, things[0].label, tuple(one.centre for one in things), reach_m))  # type: ignore[arg-type]
    return replace(home, start=home.pick_start(_reachable(home), chance) or home.start), changes


def _is_portable(thing: Thing, home: Home) -> bool:
    carries = any(other is not thing and _holds(thing, other.low, other.high, above_m=1.0) for other in home.objects)
    size_m = np.subtract(thing.high, thing.low)
    return (
        bool(thing.low[2] < _ON_THE_FLOOR_M and size_m[2] >= LEAST_M and LEAST_M <= size_m[:2].max() <= _PORTABLE_M)
        and not carries
    )


def _without(home: Home, thing: Thing) -> Home:
    parts = [
        part for part in home.scene.parts if not _holds(thing, part.vertices.min(axis=0), part.vertices.max(axis=0))
    ]
    return replace(
        home, scene=replace(home.scene, parts=parts), objects=[one for one in home.objects if one is not thing]
    )


def _with_a_stray(home: Home, chance: Random) -> Home | None:
    room = chance.choice(home.rooms)
    if (spot := home.pick_start(home.floor.within([room.box]), chance)) is None:
        return None
    label = chance.choice(list(STRAYS))
    parts = placed(STRAYS[label](chance.choice(list(FABRICS.values()))), spot)
    thing = thing_of(room, Piece(label, parts))
    later = replace(home, scene=replace(home.scene, parts=[*home.scene.parts, *parts]), objects=[*home.objects, thing])
    return later if _is_portable(thing, later) else None


def _reachable(home: Home) -> Mask:
    hall = max(home.plan.rooms, key=lambda room: len(home.plan.rooms) * (room.name == HALLWAY))
    return np.isfinite(home.walk_m(hall, ((hall.box[0] + hall.box[2]) / 2, (hall.box[1] + hall.box[3]) / 2)))


def _stays_walkable(before: Home, after: Home) -> bool:
    return bool(_reachable(after).sum() > 0.93 * _reachable(before).sum())


def moved(home: Home, thing: Thing, by_m: tuple[float, float], chance: Random) -> Home | None:
    """None if its room has no free spot at such a distance."""
    carried = [other for other in home.objects if _holds(thing, other.low, other.high, above_m=1.0)]
    others = [other for other in home.objects if other not in carried and other.low[2] < thing.high[2]]
    for _ in range(_TRIES):
        step = Pose(yaw=chance.uniform(0, math.tau)).compose(Pose(chance.uniform(*by_m))).xy
        there = _shifted(thing, step)
        left, bottom, right, top = thing.room.box
        inside = left < there.low[0] and bottom < there.low[1] and there.high[0] < right and there.high[1] < top
        if inside and not any(_overlap(there, other) for other in others):
            parts = [
                part.transformed(Pose(*step).matrix())
                if any(_holds(each, part.vertices.min(axis=0), part.vertices.max(axis=0)) for each in carried)
                else part
                for part in home.scene.parts
            ]
            objects = [_shifted(each, step) if each in carried else each for each in home.objects]
            return replace(home, scene=replace(home.scene, parts=parts), objects=objects)
    return None


def _holds(thing: Thing, low: Sequence[float] | Floats, high: Sequence[float] | Floats, above_m: float = 0.0) -> bool:
    roof = np.add(thing.high, (0, 0, above_m))
    return bool((np.subtract(low, thing.low) > -_SLACK_M).all() and (high - roof < _SLACK_M).all())


def _overlap(one: Thing, other: Thing) -> bool:
    return all(one.low[axis] < other.high[axis] and other.low[axis] < one.high[axis] for axis in (0, 1))


def _shifted(thing: Thing, step: tuple[float, float]) -> Thing:
    low, high = (tuple(np.add(corner, (*step, 0)).tolist()) for corner in (thing.low, thing.high))
    return replace(thing, low=low, high=high)
