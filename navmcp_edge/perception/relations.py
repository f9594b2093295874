"""Whether one object is on, under, beside or between others, from where depth placed them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from navmcp_edge.core.records import Instance
from navmcp_edge.core.targets import beside, gap_m

_ON_THE_FLOOR_M = 0.25
_HEIGHT_SLACK_M = 0.15
_RESTS_ON_M = 0.35
"""How far above the other's top a thing may seem to begin, since a low camera does not see its foot."""
_APART_M = 0.6
"""With more than this between them, neither is on, in or over the other."""
_FAR_M = 2.0
"""With more than this, neither is by the other."""
_BY_VIEWPOINT = ("behind", "in front of", "left of", "right of")


class Fit(IntEnum):
    """How well something fits a description. A description fits as well as its worst part."""

    NO = 0
    UNLIKELY = 1
    """Something speaks against it that may be mistaken, such as a room's name."""
    MAYBE = 2
    LIKELY = 3
    """All that can be checked holds."""
    YES = 4


def holds(kind: str, thing: Instance, others: Sequence[Instance]) -> Fit:
    other = others[0]
    if any(thing.id == one.id for one in others):
        return Fit.NO
    if any(thing.epoch != one.epoch for one in others):
        return Fit.MAYBE
    if kind == "between" and len(others) == 2:
        return _between(thing, *others)
    if kind in ("opposite", "to"):
        return Fit.LIKELY if thing.room == other.room else Fit.MAYBE
    if kind in ("on", "above"):
        return _over(thing, other, resting=kind == "on")
    if kind in ("under", "bearing"):
        return _over(other, thing, resting=False, within=kind == "under")
    if gap_m(thing, other) > (_APART_M if kind in ("in", "of") else _FAR_M):
        return Fit.NO
    if not beside(thing, other):
        return Fit.LIKELY if kind in _BY_VIEWPOINT and thing.room == other.room else Fit.MAYBE
    return Fit.YES if kind in ("next to", "at", "around") else Fit.LIKELY


def in_region(region: str, thing: Instance) -> Fit:
    """Only the floor is measured. Whatever hides a thing's foot makes it seem to be off the floor."""
    low = _bottom_m(thing) < _ON_THE_FLOOR_M
    if region in ("floor", "ground"):
        return Fit.YES if low else Fit.MAYBE
    return Fit.MAYBE if low and region == "ceiling" else Fit.LIKELY


def _bottom_m(thing: Instance) -> float:
    return thing.position[2] - thing.height_m / 2


def _over(upper: Instance, lower: Instance, *, resting: bool, within: bool = False) -> Fit:
    """Whether `upper` is over `lower`. With `within`, `lower` may be inside its outline, as under a table."""
    if gap_m(upper, lower) > _APART_M:
        return Fit.NO
    if upper.position[2] < lower.position[2] - _HEIGHT_SLACK_M:
        return Fit.MAYBE if resting and _bottom_m(upper) > _ON_THE_FLOOR_M else Fit.NO  # It may be on a low shelf.
    apart_m = math.dist(upper.position[:2], lower.position[:2])
    if apart_m > max(upper.width_m, lower.width_m) / 2 + 0.1:
        return Fit.MAYBE
    if _bottom_m(upper) < max(lower.position[2] - _HEIGHT_SLACK_M, _ON_THE_FLOOR_M):
        return Fit.LIKELY if within else Fit.MAYBE
    clear_m = _bottom_m(upper) - (lower.position[2] + lower.height_m / 2)
    return Fit.LIKELY if resting and clear_m > _RESTS_ON_M else Fit.YES


def _between(thing: Instance, one: Instance, other: Instance) -> Fit:
    line, offset = (np.subtract(end.position[:2], one.position[:2]) for end in (other, thing))
    length_m = float(np.linalg.norm(line))
    if one.id == other.id or length_m < 0.1:
        return Fit.NO
    along = float(offset @ line) / length_m**2
    aside_m = float(np.linalg.norm(offset - along * line))
    if not -0.1 < along < 1.1 or aside_m > 1 + length_m / 2:
        return Fit.NO
    together = thing.room == one.room == other.room
    return Fit.YES if together and 0.1 < along < 0.9 and aside_m < max(0.4, 0.2 * length_m) else Fit.MAYBE
