"""The same home on another day."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.sim.homes import Home, Thing

_MOVED_M = (0.4, 1.5)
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
