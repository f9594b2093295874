"""Whether what has been found is all that there is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from navmcp_edge.agent.descriptions import labels_for, landmarks
from navmcp_edge.agent.evaluator import phrases
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.names import is_known, object_name
from navmcp_edge.core.query import Room, Thing
from navmcp_edge.core.records import COVERED, LEAST_ROOM_M2, Instance, Place, distinct_places, is_room
from navmcp_edge.core.targets import Kinship
from navmcp_edge.perception.reach import easily_hidden, too_small_to_rule_out
from navmcp_edge.perception.relations import Fit


@dataclass(frozen=True)
class Coverage:
    scope: tuple[Place, ...]
    """The places known so far in which it would have to be."""
    confined: bool
    """Whether those are surely all of them, so that the whole building need not be searched."""
    unseen: str | None
    """What is left to look at."""
    doubt: str | None = None
    """Why a search that is over does not settle it."""
    remedy: str | None = None
    """For a planner that sees pictures: the call that would help where more searching may not."""

    unchecked: tuple[Instance, ...] = ()
    """What may be such a thing, and is neither confirmed nor rejected."""

    @property
    def unsearched(self) -> str | None:
        if self.unseen or not self.unchecked:
            return self.unseen
        instance = self.unchecked[0]
        if instance.inspected:
            return f"I cannot make out whether what is in {instance.best.keyframe} is {phrases.a(instance.label)}"
        return f"a possible {instance.label} (object {instance.id}) has not been looked at closely"

    @property
    def gap(self) -> str | None:
        return self.unsearched or self.doubt


def searched_places(evidence: Evidence) -> list[Place]:
    return distinct_places([place for place in _rooms(evidence) if place.coverage > 0])


def _rooms(evidence: Evidence) -> list[Place]:
    return [place for place in evidence.places if is_room(place.name, place.area_m2)]


def coverage(selection: Selection, thing: Thing, epoch: str | None = None) -> Coverage:
    """How far the places where the thing could be have been searched. With `epoch`, only that epoch's map counts."""
    room, evidence = thing.room or Room(), selection.evidence
    fits = {place: selection.place_fit(room, place) for place in _rooms(evidence)}
    # A tiny place may be a misnamed scrap of floor, so it is never enough by itself.
    best = max((fit for place, fit in fits.items() if place.area_m2 >= LEAST_ROOM_M2), default=Fit.NO)
    if best < Fit.LIKELY:
        why = f"no room has been identified as {phrases.room(room)} yet" if thing.room else "nothing is mapped yet"
        named = thing.room and (room.name or room.here) and not room.containing
        remedy = "name_room if you know which it is" if named else "mark_object on what tells the room, if you see it"
        return Coverage((), False, why, remedy=remedy if thing.room and evidence.shown else None)
    confined = best == Fit.YES and room.quantifier == "the" and room != Room()
    scope = [place for place, fit in fits.items() if fit >= (Fit.YES if confined else Fit.MAYBE)]
    for landmark in landmarks(thing)[:1]:
        there = replace(landmark, room=thing.room)
        confined |= landmark.quantifier == "the" and bool(selection.fitting(there))
        anchored = [selection.place_of(instance) for instance in selection.fitting(there, Fit.MAYBE)]
        if not any(place in anchored for place in scope):
            why = f"no {phrases.noun(landmark)} has been found {'there ' * bool(thing.room)}yet"
            return Coverage(
                (), False, why, remedy=f"mark_object(name={landmark.name!r}) if you see it" if evidence.shown else None
            )
        scope = [place for place in scope if place in anchored or not confined]
    # Rooms mapped before a restart cannot be told from those mapped after it, so one epoch must do it all.
    epochs = [[place for place in scope if place.epoch == one] for one in dict.fromkeys(p.epoch for p in scope)]
    epochs = [places for places in epochs if places[0].epoch == epoch] or epochs
    gaps = {tuple(places): _unsearched(places) for places in (epochs if confined else epochs[-1:])}
    places, unsearched = min(reversed(gaps.items()), key=lambda pair: bool(pair[1]))
    if not unsearched and not confined and evidence.unexplored:
        unsearched = "parts of the building have not been explored"
    return Coverage(
        places, confined, unsearched, _doubt(selection, thing, places), None, _unchecked(selection, thing, places)
    )


def _unsearched(places: Sequence[Place]) -> str | None:
    for place in sorted(places, key=lambda place: place.coverage):
        if place.coverage < COVERED:
            return f"only {place.coverage:.0%} of the {place.name} has been examined, and {COVERED:.0%} is needed"
        if place.open:
            return f"the {place.name} has a part that has not been explored"
        if place.unexplained:
            return f"something large in the {place.name} has been seen from one side only"
    return None


def _unchecked(selection: Selection, thing: Thing, places: Sequence[Place]) -> tuple[Instance, ...]:
    labels = labels_for(thing.name, selection.evidence.kinships)
    return tuple(
        instance
        for instance in selection.evidence.instances.values()
        if instance.status == "candidate" or (instance.status == "remembered" and not instance.inspected)
        if instance.label in labels and selection.place_of(instance) in places and selection.fit(thing, instance)
    )


def _doubt(selection: Selection, thing: Thing, places: Sequence[Place]) -> str | None:
    """Why one may have been missed although these places are covered, or None.

    Glimpses from before a restart are ignored, since the search after it began afresh.
    """
    epochs = {selection.evidence.epoch, *(place.epoch for place in places)}
    if thing.vague:
        return "I know only some kinds of thing"
    if too_small_to_rule_out(thing.name):
        return "it is too small for me to be sure of seeing"
    for instance in selection.fitting(thing, Fit.MAYBE):
        if instance.epoch in epochs and selection.fit(thing, instance) < Fit.YES:
            seen = f"{phrases.a(phrases.spoken(instance.label))} was seen in {instance.best.keyframe}"
            return f"{seen}, and I cannot tell whether it is {phrases.described(thing)}"
    # In a name that is not known, any word may be the object: "sofa bed", or a phrase that was cut wrongly.
    within = [] if is_known(thing.name) else thing.name.split()
    for word in (*selection.evidence.kinships.get(thing.name, Kinship()).related, *within):
        for instance in selection.fitting(replace(thing, name=object_name(word)), Fit.MAYBE):
            if instance.epoch in epochs and instance not in selection.named(thing.name):
                return f"the {instance.label} in {instance.best.keyframe} may be what is meant"
    accounted_for = thing.quantifier == "the" and not thing.plural and selection.named(thing.name)
    for relation in () if accounted_for else thing.relations:
        if relation.kind in ("in", "under", "behind", "of") or (relation.kind == "on" and easily_hidden(thing.name)):
            return "it could be hidden there from a camera as low as mine"
    return None
