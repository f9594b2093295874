"""Searching for an object or a room: follow up what has been glimpsed, else go to the best candidate view."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import combinations

from navmcp_edge.core.geometry import wrap
from navmcp_edge.core.intent import Done
from navmcp_edge.core.records import Instance
from navmcp_edge.core.targets import ObjectTarget
from navmcp_edge.navigation.behaviours.baselines import baseline_candidate
from navmcp_edge.navigation.behaviours.candidates import CandidateView, SearchGoal, best_candidate, seen_past
from navmcp_edge.navigation.behaviours.context import MAX_STUCK, Behaviour, BehaviourContext, Unless
from navmcp_edge.navigation.behaviours.room_naming import name_rooms_left, seek_a_name
from navmcp_edge.navigation.planning.viewpoints import worth_tilting
from navmcp_edge.perception.semantic_map import MapSnapshot

_MAX_APPROACHES = 2
_WORTH_A_LOOK = 0.45
"""A glimpse in a room less promising than this waits until the rest has been searched."""
_ONCE_ROOM_IS_KNOWN = 1.5
_CLEAR_VIEW_M = 3.0
_OTHER_SIDE_RAD = math.radians(30)


def find_object(context: BehaviourContext, wanted: ObjectTarget, unless: Unless | None = None) -> Behaviour[Done]:
    intent, label = context.intent, wanted.name
    goal = SearchGoal(wanted, wanted.rooms, preferred=intent.preferred_rooms)
    scope = _scope(context.snapshot, wanted)
    # If the rooms of that name are already searched, a repeated call must want another room of that name.
    done_before = (
        set() if _leads(context, context.snapshot, goal) else {r for r in scope if _finished(context, goal, r)}
    )
    walked_to: set[int] = set()

    def ending(snapshot: MapSnapshot) -> Done | None:
        found = [i for i in wanted.among(snapshot.instances) if i.inspected and i.id in walked_to]
        if found and not intent.find_all:
            return Done("found", instance=max(found, key=lambda instance: instance.score).id)
        if unless and unless(snapshot):
            return Done("budget", "call again to go on")
        rooms = _scope(snapshot, wanted) - done_before
        if rooms and not _leads(context, snapshot, goal) and all(_finished(context, goal, room) for room in rooms):
            return Done("searched", f"the place to look for the {label} has been gone over")
        return None

    known = [instance for instance in wanted.among(context.snapshot.instances) if instance.inspected]
    if known and not intent.find_all:
        nearest = min(known, key=lambda instance: context.snapshot.plan.walk_m(instance.position[:2]))
        if (yield from context.approach(nearest)) != "arrived":
            return Done("stuck", f"the {label} is known, but the way to it is blocked", nearest.id)
        yield from context.inspect(nearest, wanted.attributes)
        walked_to.add(nearest.id)
    return (yield from explore(context, goal, ending, walked_to))


def sweep_rooms(
    context: BehaviourContext, rooms: frozenset[int], ending: Callable[[MapSnapshot], Done | None] = lambda _: None
) -> Behaviour[Done]:
    """Examine the whole of these rooms, unless `ending` gives a reason to stop sooner."""
    done = yield from explore(context, SearchGoal(only=rooms), ending)
    for room in sorted(rooms):
        while (yield from seek_a_name(context, room)):
            pass
    return Done("searched") if done.reason == "exhausted" else done


def explore(
    context: BehaviourContext,
    goal: SearchGoal,
    ending: Callable[[MapSnapshot], Done | None],
    walked_to: set[int] | None = None,
) -> Behaviour[Done]:
    """Go from one candidate to the next until `ending` gives a reason to stop."""

    def glimpsed(snapshot: MapSnapshot) -> bool:
        return not context.intent.find_all and bool(_leads(context, snapshot, goal))

    if not glimpsed(context.snapshot):
        yield from context.get_bearings(glimpsed)
    choose, stuck = best_candidate if context.tried.strategy == "semantic" else baseline_candidate, 0
    while stuck < MAX_STUCK:
        snapshot = context.refresh()
        if done := ending(snapshot):
            return done
        leads = _leads(context, snapshot, goal)
        candidate = None if leads and not context.intent.find_all else choose(context, goal)
        if leads and candidate and candidate.room not in {lead.room for lead in leads}:
            candidate = None  # Seeing the rest of a lead's room first often settles it with no detour.
        if not leads and (yield from name_rooms_left(context, goal, candidate.room if candidate else None)):
            continue
        if candidate is None:
            leads = leads or _leads(context, snapshot, goal, least_promise=0)
            if not leads and context.tried.try_again():
                continue
            if not leads:
                return Done("exhausted", "nowhere that the robot can reach is left to look")
            lead = min(leads, key=lambda instance: snapshot.plan.walk_m(instance.position[:2]))
            yield from _follow_up(context, goal, lead)
            if walked_to is not None:
                walked_to.add(lead.id)
            continue
        place = snapshot.places[candidate.room].name if candidate.room in snapshot.places else "unknown"
        context.activity = f"{'exploring' if candidate.edge else 'looking over'}: {place}"
        result = yield from context.walk(candidate.view, _outdated(goal, candidate, glimpsed))
        if result != "called_off":
            (context.tried.views_up if candidate.tilt_rad else context.tried.views).append(candidate.view)
            context.tried.missed += [candidate.view] * (result != "arrived")
            stuck = stuck + 1 if result == "stuck" else 0
        if result == "arrived":
            yield from context.look()
            if context.now.can_tilt and (candidate.tilt_rad or worth_tilting(context.snapshot.plan, context.now.pose)):
                yield from context.look(context.profile.max_tilt_rad)
    return Done("stuck", f"blocked on the way to {MAX_STUCK} places in a row")


def _outdated(goal: SearchGoal, candidate: CandidateView, glimpsed: Unless) -> Unless:
    def check(snapshot: MapSnapshot) -> bool:
        seen = candidate.edge is not None and seen_past(snapshot, candidate.edge)
        return seen or glimpsed(snapshot) or goal.promise(snapshot, candidate.room) < 0.5 * candidate.promise

    return check


def _leads(
    context: BehaviourContext, snapshot: MapSnapshot, goal: SearchGoal, least_promise: float = _WORTH_A_LOOK
) -> list[Instance]:
    """Glimpses of the object, or of what it is said to be near, that a close look would settle."""
    if (wanted := goal.wanted) is None:
        return []
    avoided = snapshot.rooms_named(context.intent.avoid_rooms)
    if least_promise and snapshot.rooms_named(wanted.rooms):
        least_promise = _ONCE_ROOM_IS_KNOWN
    scope = _scope(snapshot, wanted)
    return [
        instance
        for instance in snapshot.instances
        if _unsettled(wanted, instance)
        and not (least_promise and _doubted(instance) and instance.room not in scope)
        and context.tried.approaches[instance.id] < _MAX_APPROACHES + (not instance.inspected)
        and instance.room not in avoided
        and (not wanted.rooms or goal.promise(snapshot, instance.room) >= least_promise)
    ]


def _unsettled(wanted: ObjectTarget, instance: Instance) -> bool:
    """Whether an object or a landmark still needs a close look.

    A landmark that only identifies the room needs none once it is confirmed, unless it has attributes to check.
    """
    if wanted.near and wanted.near.might_be(instance) and not wanted.might_be(instance):
        look_closely = not wanted.same_room or bool(wanted.near.attributes)
        return instance.status != "confirmed" or (look_closely and wanted.near.unsettled(instance))
    return wanted.unsettled(instance) or (wanted.might_be(instance) and instance.status == "candidate")


def _doubted(instance: Instance) -> bool:
    """Whether its crops so far speak against it, so that it waits until the rest has been searched."""
    opinions = [sighting.opinion for sighting in instance.sightings]
    return opinions.count("disagrees") > opinions.count("agrees")


def _follow_up(context: BehaviourContext, goal: SearchGoal, lead: Instance) -> Behaviour[None]:
    targets = filter(None, (goal.wanted, goal.wanted and goal.wanted.near))
    attributes = tuple(word for target in targets if lead.label in target.labels for word in target.attributes)

    def dismissed(snapshot: MapSnapshot) -> bool:
        now = next((instance for instance in snapshot.instances if instance.id == lead.id), None)
        return now is None or now.status == "rejected" or math.dist(now.position, lead.position) > 0.6

    context.tried.approaches[lead.id] += 1
    if not (context.intent.find_all and _seen_well(lead)):
        last_try = context.tried.approaches[lead.id] >= _MAX_APPROACHES
        ending = yield from context.approach(lead, None if last_try else dismissed)
        if ending != "arrived" and not last_try:
            return
    yield from context.inspect(lead, attributes)


def _seen_well(instance: Instance) -> bool:
    """From near by, and from two sides: from one, two things in a row look like one."""
    x, y = instance.position[:2]
    bearings = [math.atan2(s.viewpoint.y - y, s.viewpoint.x - x) for s in instance.sightings if not s.cut_off]
    two_sides = any(abs(wrap(one - other)) >= _OTHER_SIDE_RAD for one, other in combinations(bearings, 2))
    return two_sides and instance.status == "confirmed" and instance.best.range_m < _CLEAR_VIEW_M


def _scope(snapshot: MapSnapshot, wanted: ObjectTarget) -> set[int]:
    return (
        {place.id for place in wanted.scope(snapshot.instances, snapshot.places.values())} if wanted.confined else set()
    )


def _finished(context: BehaviourContext, goal: SearchGoal, room: int) -> bool:
    return best_candidate(context, SearchGoal(goal.wanted, only=frozenset({room}))) is None
