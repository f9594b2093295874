"""Whether there is such a thing, and how many."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from navmcp_edge.agent.causes import with_cause
from navmcp_edge.agent.descriptions import search_for
from navmcp_edge.agent.evaluator import phrases
from navmcp_edge.agent.evaluator.coverage import coverage
from navmcp_edge.agent.evaluator.places import what_is
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Need, Verdict
from navmcp_edge.core.query import Count, Thing
from navmcp_edge.core.records import VISIT_M, Instance
from navmcp_edge.perception.relations import Fit
from navmcp_edge.perception.sightings import overlap

_FAINT_SCORE = 0.25
_APART_SHARE = 0.25
"""Two boxes that share less than this of the smaller one show two things."""


def exists(selection: Selection, thing: Thing) -> Verdict:
    if thing.vague:
        named = what_is(selection, thing)
        return replace(named, value=None if named.value is None else True, guess=named.guess and True)
    evidence, covered = selection.evidence, coverage(selection, thing)
    search, where = Need(search_for(thing), onward=not covered.confined), phrases.whereabouts(thing)
    if found := selection.fitting(thing):
        where = phrases.whereabouts(replace(thing, room=None))
        where += phrases.in_its_room(found[0], thing.room) or phrases.whereabouts(replace(thing, relations=()))
        needs = (search,) * (not found[0].inspected)
        return Verdict(True, f"there is {phrases.a(phrases.noun(thing))}{where}", needs, tuple(found))
    if (gap := covered.gap) is None:
        return Verdict(False, f"there is no {phrases.noun(thing)}{where}", covered=covered.scope, absent=thing.name)

    candidates = selection.fitting(thing, Fit.UNLIKELY)
    likely = bool(selection.fitting(thing, Fit.LIKELY)) and candidates[0].inspected
    # The executor stops at one that is merely near the landmark, so it may have to be told to go on.
    searches = [search, replace(search, call=search_for(thing, find_all=True))][: 1 + bool(selection.named(thing.name))]
    needs = (*selection.colours_wanted(thing), *(searches if covered.unsearched and not likely else ()))
    seen = candidates or ([] if covered.scope else selection.named(thing.name))
    if likely:
        says = str(covered.doubt)
    elif seen:
        says = f"I saw {phrases.a(phrases.spoken(thing.name))}{phrases.in_its_room(seen[0], thing.room)}"
        says += f", but {with_cause(evidence, gap)}"
    else:
        says = f"I found no {phrases.noun(thing)}{where}, but {with_cause(evidence, gap)}"
    unsearched = bool(covered.unsearched) or not seen
    return Verdict(None, says, needs, tuple(seen), covered.scope, thing.name, guess=bool(seen), uncovered=unsearched)


def tally(selection: Selection, thing: Thing) -> Verdict:
    """Count the thing. The value is None until the count is settled; the objects are those confirmed so far."""
    evidence, found = selection.evidence, _counted(selection.fitting(thing))
    counted = _each_once(found)
    number, covered = len(counted), coverage(selection, thing, counted[0].epoch if counted else None)
    unchecked = covered.unsearched or not all(instance.inspected for instance in found)
    search = [Need(search_for(thing, find_all=True), onward=not covered.confined)] * bool(unchecked)
    needs = (*selection.colours_wanted(thing), *(() if thing.vague else search))
    doubled = len(found) > number and "one of them may be two that stand close together"
    if gap := covered.gap or doubled or (counted and _doubt_of_count(selection, counted)):
        says = f"I counted {number}, but {with_cause(evidence, gap)}"
        return Verdict(None, says, needs, counted, guess=number, uncovered=bool(covered.unsearched))
    where = phrases.whereabouts(thing)
    if not counted:
        return Verdict(0, f"there is no {phrases.noun(thing)}{where}", covered=covered.scope, absent=thing.name)
    return Verdict(number, f"there {_how_many(thing, number)}{where}", needs, counted, covered.scope)


def count(selection: Selection, query: Count) -> Verdict:
    counted = tally(selection, query.thing)
    if (query.least, query.most) == (None, None):
        return counted
    least, most, number = query.least or 0, math.inf if query.most is None else query.most, len(counted.objects)
    if counted.value is not None:
        return replace(counted, value=least <= number <= most)
    sure = surely_distinct(counted.objects)
    if sure > most or (sure >= least > 0 and math.isinf(most)):
        says = f"there {_how_many(query.thing, sure, 'at least ')}{phrases.whereabouts(query.thing)}"
        return Verdict(sure <= most, says, objects=counted.objects)
    return replace(counted, guess=least <= number <= most)


def surely_distinct(counted: Sequence[Instance]) -> int:
    """How many of these are surely different objects. Until a close look, two instances may be one object."""
    return sum(instance.inspected and instance.score >= _FAINT_SCORE for instance in counted)


def _how_many(thing: Thing, number: int, hedge: str = "") -> str:
    return f"{'is' if number == 1 else 'are'} {hedge}{number} {phrases.noun(thing, number)}"


def _counted(found: Sequence[Instance]) -> tuple[Instance, ...]:
    """The instances to count: in each room, those of the visit that saw the most, all from the latest epoch."""
    latest = max(found, key=lambda instance: int(instance.sightings[-1].keyframe[1:]), default=None)
    current = [instance for instance in found if latest and instance.epoch == latest.epoch]
    rooms = dict.fromkeys(instance.room for instance in current)
    return tuple(instance for room in rooms for instance in _fullest_visit([i for i in current if i.room == room]))


def _fullest_visit(instances: Sequence[Instance]) -> list[Instance]:
    ends_m = {sighting.walked_m for instance in instances for sighting in instance.sightings}
    visits = (
        [i for i in instances if any(0 <= end_m - s.walked_m < VISIT_M for s in i.sightings)]
        for end_m in sorted(ends_m)
    )
    return max(visits, key=len)


def _each_once(found: Sequence[Instance]) -> tuple[Instance, ...]:
    """Drop likely duplicates, keeping the instance with the most sightings."""
    kept: list[Instance] = []
    for instance in sorted(found, key=lambda instance: -len(instance.sightings)):
        if not any(_may_be_one(instance, other) for other in kept):
            kept.append(instance)
    return tuple(instance for instance in found if instance in kept)


def _may_be_one(one: Instance, other: Instance) -> bool:
    """Whether the two reach into each other's space, and no picture shows them apart.

    Depth places a thing of leaves or bars differently from each view, so it can be mapped twice.
    """
    across_m, up_m = math.dist(one.position[:2], other.position[:2]), abs(one.position[2] - other.position[2])
    if 2 * across_m >= one.width_m + other.width_m or 2 * up_m >= one.height_m + other.height_m:
        return False
    areas = (overlap(a.box, b.box) for a in one.sightings for b in other.sightings if a.keyframe == b.keyframe)
    return not any(shared < _APART_SHARE * min(first, second) for shared, first, second in areas)


def _doubt_of_count(selection: Selection, counted: Sequence[Instance]) -> str | None:
    """Why the count may be too low, or None: faint detections, or a larger object that may hide more."""
    if max(instance.score for instance in counted) < _FAINT_SCORE:
        return "I could hardly make them out"
    larger = [instance for instance in selection.confirmed if instance not in counted]
    for thing in counted:
        for other in (other for other in larger if other.epoch == thing.epoch and other.width_m > 2 * thing.width_m):
            under = thing.position[2] - thing.height_m / 2 < other.position[2]
            if under and math.dist(thing.position[:2], other.position[:2]) < other.width_m / 2:
                return f"the {other.label} may hide more"
    return None
