"""Searching for an object or a room: follow up what has been glimpsed, else go where the prospects are best."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from navmcp_edge.core.intent import Done
from navmcp_edge.core.perception import CLEAR_SCORE
from navmcp_edge.core.records import Instance
from navmcp_edge.core.targets import Wanted
from navmcp_edge.navigation.behaviours.baselines import next_prospect
from navmcp_edge.navigation.behaviours.candidates import Prospect, Quest, best_prospect, seen_past
from navmcp_edge.navigation.behaviours.context import MAX_STUCK, Behaviour, Errand, Unless
from navmcp_edge.navigation.behaviours.room_naming import check_names, name_rooms_left, seek_a_name
from navmcp_edge.perception.semantic_map import Chart

_MAX_APPROACHES = 2
_WORTH_A_LOOK = 0.45
"""A glimpse in a room less promising than this waits until the rest has been searched."""
_ONCE_ROOM_IS_KNOWN = 1.5
_CLEAR_VIEW_M = 3.0
_CLEARER = 1.5


def find_object(errand: Errand, wanted: Wanted, unless: Unless | None = None) -> Behaviour[Done]:
    intent, label = errand.intent, wanted.name
    quest = Quest(wanted, wanted.rooms, preferred=intent.preferred_rooms)
    scope = _scope(errand.chart, wanted)
    # Asked again about rooms already done, the caller must want some other room of that name.
    done_before = set() if _leads(errand, errand.chart, quest) else {r for r in scope if _finished(errand, quest, r)}
    walked_to: set[int] = set()

    def ending(chart: Chart) -> Done | None:
        found = [i for i in wanted.among(chart.instances) if i.inspected and i.id in walked_to]
        if found and not intent.find_all and not _in_doubt(errand, chart, quest, found):
            return Done("found", instance=max(found, key=lambda instance: instance.score).id)
        if unless and unless(chart):
            return Done("budget", "call again to go on")
        rooms = _scope(chart, wanted) - done_before
        if rooms and not _leads(errand, chart, quest) and all(_finished(errand, quest, room) for room in rooms):
            return Done("searched", f"the place to look for the {label} has been gone over")
        return None

    known = [instance for instance in wanted.among(errand.chart.instances) if instance.inspected]
    if known and not intent.find_all and not _in_doubt(errand, errand.chart, quest, known):
        clear = [instance for instance in known if instance.score * _CLEARER > max(other.score for other in known)]
        nearest = min(clear, key=lambda instance: errand.chart.plan.walk_m(instance.position[:2]))
        if (yield from errand.approach(nearest)) != "arrived":
            return Done("stuck", f"the {label} is known, but the way to it is blocked", nearest.id)
        yield from errand.look(nearest.id, wanted.attributes)
        walked_to.add(nearest.id)
    while True:
        done = yield from explore(errand, quest, ending, walked_to)
        if done.reason != "searched" or not (yield from check_names(errand, _scope(errand.chart, wanted), quest)):
            return done


def sweep_rooms(errand: Errand, rooms: frozenset[int]) -> Behaviour[Done]:
    """Examine the whole of these rooms."""
    done = yield from explore(errand, Quest(only=rooms), lambda _: None)
    for room in sorted(rooms):
        while (yield from seek_a_name(errand, room)):
            pass
    while (yield from check_names(errand, rooms)):
        pass
    return Done("searched") if done.reason == "exhausted" else done


def explore(
    errand: Errand, quest: Quest, ending: Callable[[Chart], Done | None], walked_to: set[int] | None = None
) -> Behaviour[Done]:
    """Go from one prospect to the next until `ending` gives a reason to stop."""

    def glimpsed(chart: Chart) -> bool:
        return not errand.intent.find_all and bool(_leads(errand, chart, quest))

    if not glimpsed(errand.chart):
        yield from errand.get_bearings(glimpsed)
    stuck = 0
    while stuck < MAX_STUCK:
        chart = errand.resurvey()
        if done := ending(chart):
            return done
        leads = _leads(errand, chart, quest)
        prospect = None if leads and not errand.intent.find_all else next_prospect(errand, quest)
        if leads and prospect and prospect.room not in {lead.room for lead in leads}:
            prospect = None  # Seeing the rest of a lead's room first often settles it with no detour.
        if not leads and (yield from name_rooms_left(errand, quest, prospect.room if prospect else None)):
            continue
        if prospect is None:
            leads = leads or _leads(errand, chart, quest, least_promise=0)
            if not leads and errand.tried.try_again():
                continue
            if not leads:
                return Done("exhausted", "nowhere that the robot can reach is left to look")
            lead = min(leads, key=lambda instance: chart.plan.walk_m(instance.position[:2]))
            yield from _follow_up(errand, quest, lead)
            if walked_to is not None:
                walked_to.add(lead.id)
            continue
        place = chart.places[prospect.room].name if prospect.room in chart.places else "unknown"
        errand.activity = f"{'exploring' if prospect.edge else 'looking over'}: {place}"
        result = yield from errand.walk(prospect.view, _outdated(quest, prospect, glimpsed))
        if result != "called_off":
            errand.tried.views.append(prospect.view)
            errand.tried.missed += [prospect.view] * (result != "arrived")
            stuck = stuck + 1 if result == "stuck" else 0
        if result == "arrived":
            yield from errand.look()
    return Done("stuck", f"blocked on the way to {MAX_STUCK} places in a row")


def _outdated(quest: Quest, prospect: Prospect, glimpsed: Unless) -> Unless:
    def check(chart: Chart) -> bool:
        seen = prospect.edge is not None and seen_past(chart, prospect.edge)
        return seen or glimpsed(chart) or quest.promise(chart, prospect.room) < 0.5 * prospect.promise

    return check


def _leads(errand: Errand, chart: Chart, quest: Quest, least_promise: float = _WORTH_A_LOOK) -> list[Instance]:
    """Glimpses of the object, or of what it is said to be near, that a close look would settle."""
    if (wanted := quest.wanted) is None:
        return []
    avoided = chart.rooms_named(errand.intent.avoid_rooms)
    if least_promise and chart.rooms_named(wanted.rooms):
        least_promise = _ONCE_ROOM_IS_KNOWN
    return [
        instance
        for instance in chart.instances
        if any(
            sought.unsettled(instance) or (sought.might_be(instance) and instance.status == "candidate")
            for sought in (wanted, wanted.near)
            if sought
        )
        and errand.tried.approaches[instance.id] < _MAX_APPROACHES + (not instance.inspected)
        and instance.room not in avoided
        and (not wanted.rooms or quest.promise(chart, instance.room) >= least_promise)
    ]


def _in_doubt(errand: Errand, chart: Chart, quest: Quest, found: Sequence[Instance]) -> bool:
    """Whether the best find is faint, and either stands in no likely room or has a far clearer rival in sight."""
    best, wanted = max(found, key=lambda instance: instance.score), quest.wanted
    if wanted is None or best.score >= CLEAR_SCORE:
        return False
    if not wanted.confined and any(quest.usual_rooms()) and quest.promise(chart, best.room) < _ONCE_ROOM_IS_KNOWN:
        return True
    return any(i.label in wanted.labels and i.score >= _CLEARER * best.score for i in _leads(errand, chart, quest))


def _follow_up(errand: Errand, quest: Quest, lead: Instance) -> Behaviour[None]:
    wanted = quest.wanted
    attributes = wanted.attributes if wanted and lead.label in wanted.labels else ()

    def dismissed(chart: Chart) -> bool:
        now = next((instance for instance in chart.instances if instance.id == lead.id), None)
        return now is None or now.status == "rejected" or math.dist(now.position, lead.position) > 0.6

    errand.tried.approaches[lead.id] += 1
    seen_well = lead.status == "confirmed" and not lead.best.cut_off and lead.best.range_m < _CLEAR_VIEW_M
    if not (errand.intent.find_all and seen_well):
        last_try = errand.tried.approaches[lead.id] >= _MAX_APPROACHES
        ending = yield from errand.approach(lead, None if last_try else dismissed)
        if ending != "arrived" and not last_try:
            return
    yield from errand.look(lead.id, attributes)


def _scope(chart: Chart, wanted: Wanted) -> set[int]:
    return {place.id for place in wanted.scope(chart.instances, chart.places.values())} if wanted.confined else set()


def _finished(errand: Errand, quest: Quest, room: int) -> bool:
    return best_prospect(errand, Quest(quest.wanted, only=frozenset({room}))) is None
