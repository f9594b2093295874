"""Sizes of objects and distances between them, each as the range within which depth puts it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations
from statistics import median

from navmcp_edge.core.household import PRIORS
from navmcp_edge.core.records import Instance, Sighting

_EDGE = 0.015
_SHARE, _LEAST_M = 0.12, 0.05
"""The error of a length: this share of it, and this much more."""
_CORNER_M = 0.15
"""Seen from a corner, a thing's box is wider than any of its sides by about this much more."""
_OTHER_SIDE = math.sin(math.radians(30))
_DRIFT_SHARE = 0.02


@dataclass(frozen=True)
class Range:
    least: float
    most: float = math.inf

    def __str__(self) -> str:
        return f"at least {self.least:.1f} m" if math.isinf(self.most) else f"{self.least:.1f} to {self.most:.1f} m"


def _with_error(least_m: float, most_m: float) -> Range:
    return Range(max(0.0, least_m * (1 - _SHARE) - _LEAST_M), most_m * (1 + _SHARE) + _LEAST_M)


def width(thing: Instance) -> Range:
    """Its longest side on the floor. From one side only, any of that may be hidden, unless the thing is flat."""
    whole = [sighting for sighting in thing.sightings if not sighting.cut_off]
    seen_m = median(sorted(sighting.width_m for sighting in thing.sightings)[-3:])
    spans_m = [max(sighting.span_m, sighting.width_m) for sighting in whole if sighting.span_m]
    bearings = [sighting.viewpoint.heading_to(thing.position[:2]) for sighting in whole]
    two_sides = any(abs(math.sin(one - other)) >= _OTHER_SIDE for one, other in combinations(bearings, 2))
    prior = PRIORS.get(thing.label)
    known = spans_m and (two_sides or (prior and prior.flush))
    return _with_error(seen_m - _CORNER_M, max(seen_m, median(sorted(spans_m)[-3:])) if known else math.inf)


def height(thing: Instance, *, standing: bool = False) -> Range:
    """The range of an object's height. Off the floor, it is between the visible height and the height of its top."""
    whole = [sighting for sighting in thing.sightings if sighting.box[1] > _EDGE]
    best = sorted(whole or thing.sightings, key=lambda sighting: sighting.clarity)[-5:]
    tops_m = [_top_m(sighting) for sighting in best]
    prior = PRIORS.get(thing.label)
    standing = standing or bool(prior and not prior.raised)
    least_m = median(tops_m) if standing else median(min(s.height_m, _top_m(s)) for s in best)
    return _with_error(least_m, max(tops_m) if whole else math.inf)


def _top_m(sighting: Sighting) -> float:
    return sighting.position[2] + sighting.height_m / 2


def distance(one: Instance, other: Instance) -> Range:
    """In a straight line: from their nearest sides to their middles, since people mean either."""
    if one.epoch != other.epoch:
        return Range(0.0)
    apart_m = math.dist(one.position[:2], other.position[:2])
    walked_m = abs(one.sightings[-1].walked_m - other.sightings[-1].walked_m)
    error_m = 2 * _LEAST_M + _DRIFT_SHARE * walked_m
    # What depth places is the side that faces the camera, which is already some way from the middle.
    widths_m = one.width_m + other.width_m
    return Range(max(0.0, apart_m - widths_m / 4 - error_m), apart_m + widths_m / 10 + error_m)
